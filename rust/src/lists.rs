//! Sparse rankings: each row lists only the items that it ranks, best first.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;

use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::memory::{filled, reserve, tabulated};
use crate::{Batch, Error, Ranking, Result, Runner};

/// Fills each row of `items` with the ranked items, best first, and of `places` with their dense
/// ranks from 1. Both are padded with 0.
pub fn list_rows(
    batch: &Batch,
    items: &mut [u32],
    places: &mut [u32],
    runner: &Runner,
) -> Result<()> {
    let k = batch.n_items();
    let mut ranking = Ranking::default();
    ensure_shape(items, batch.n_rows(), k)?;
    ensure_shape(places, batch.n_rows(), k)?;
    for (row, (items, places)) in items.chunks_mut(k).zip(places.chunks_mut(k)).enumerate() {
        runner.check_row(row, k)?;
        batch.load(row, &mut ranking, runner)?;
        let len = ranking.order.len();
        let mut place = 0;
        for (at, &item) in ranking.order.iter().enumerate() {
            runner.check_at(at)?;
            place += u32::from(ranking.places[item as usize] as usize == at);
            (items[at], places[at]) = (item, place);
        }
        items[len..].fill(0);
        places[len..].fill(0);
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub struct Lists<'a> {
    /// Where each row's entries start, and where the last row's end.
    starts: &'a [i64],
    pub(crate) items: &'a [u32],
    /// Each entry's dense rank, from 1.
    pub(crate) places: &'a [u32],
    pub(crate) n_items: usize,
    /// Whether the items that a row leaves out are tied last, and not unknown.
    pub(crate) rest_last: bool,
}

impl<'a> Lists<'a> {
    pub fn new(
        starts: &'a [i64],
        items: &'a [u32],
        places: &'a [u32],
        n_items: usize,
        rest_last: bool,
    ) -> Result<Self> {
        let covers = starts.first() == Some(&0) && starts.last() == Some(&(items.len() as i64));
        let rises = starts.windows(2).fold(true, |all, pair| all & (pair[0] <= pair[1]));
        ensure!(covers && rises, "the rows do not cover the entries");
        ensure!(places.len() == items.len(), "expected a place for each entry");
        let largest = items.iter().fold(0, |a, &b| a.max(b));
        ensure!((largest as usize) < n_items, "there is no item {largest}");
        Ok(Self { starts, items, places, n_items, rest_last })
    }

    pub fn n_rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The entries of some rows.
    #[inline(always)]
    pub(crate) fn entries(&self, rows: Range<usize>) -> Range<usize> {
        self.starts[rows.start] as usize..self.starts[rows.end] as usize
    }

    /// Each row's winner and loser, if that is all that these rows hold.
    pub(crate) fn matches(&self, rows: Range<usize>) -> Option<&'a [[u32; 2]]> {
        let entries = self.entries(rows.clone());
        let places = self.places[entries.clone()].as_chunks::<2>().0;
        let are_won =
            || places.iter().fold(true, |all, pair| all & (pair[0] == 1) & (pair[1] == 2));
        (entries.len() == 2 * rows.len() && are_won()).then(|| self.items[entries].as_chunks().0)
    }

    /// The places within each row, if all these rows have two entries.
    pub(crate) fn pairs(&self, rows: Range<usize>) -> Option<&'a [[u32; 2]]> {
        let starts = &self.starts[rows.start..=rows.end];
        let are_pairs = starts.windows(2).fold(true, |all, ends| all & (ends[1] - ends[0] == 2));
        (are_pairs && !self.rest_last).then(|| self.places[self.entries(rows)].as_chunks().0)
    }

    /// The first of each set of equal rows, and the set's total weight.
    pub fn distinct(&self, weights: &[f64], runner: &Runner) -> Result<(Vec<i64>, Vec<f64>)> {
        ensure_shape(weights, self.n_rows(), 1)?;
        let mut firsts = Vec::new();
        let mut totals = Vec::new();
        let mut count = |row: usize, kind: &mut u32| {
            if *kind == u32::MAX {
                reserve(&mut firsts, 1)?;
                reserve(&mut totals, 1)?;
                *kind = firsts.len() as u32;
                firsts.push(row as i64);
                totals.push(0.0);
            }
            totals[*kind as usize] += weights[row];
            runner.check_at(row)
        };
        let k = self.n_items;
        if let Some(matches) = self.matches(0..self.n_rows()).filter(|all| k * k <= all.len()) {
            let mut kinds = filled(k * k, u32::MAX)?;
            for (row, &[winner, loser]) in matches.iter().enumerate() {
                count(row, &mut kinds[winner as usize * k + loser as usize])?;
            }
        } else {
            let mut kinds = HashMap::<_, _, FixedState>::default();
            for row in 0..self.n_rows() {
                let entries = self.entries(row..row + 1);
                runner.check_over(&entries)?;
                kinds.try_reserve(1).map_err(|_| Error::OutOfMemory { bytes: 80 * kinds.len() })?;
                let ranking = (&self.items[entries.clone()], &self.places[entries]);
                count(row, kinds.entry(ranking).or_insert(u32::MAX))?;
            }
        }
        Ok((firsts, totals))
    }

    /// Sets `out[i · K + j]` to the total weight of the rows that put i strictly before j.
    pub fn preferences(&self, weights: &[f64], out: &mut [f64], runner: &Runner) -> Result<()> {
        let k = self.n_items;
        ensure_shape(out, k, k)?;
        ensure_shape(weights, self.n_rows(), 1)?;
        for cells in runner.strides(k * k) {
            out[cells?].fill(0.0);
        }
        let mut is_unlisted = filled(k, 1.0)?;
        for (row, &weight) in weights.iter().enumerate() {
            let entries = self.entries(row..row + 1);
            let items = &self.items[entries.clone()];
            let places = &self.places[entries.clone()];
            items.iter().for_each(|&item| is_unlisted[item as usize] = 0.0);
            for (entry, (&item, place)) in entries.zip(items.iter().zip(places)) {
                runner.check_row(entry, if self.rest_last { k } else { items.len() })?;
                let line = &mut out[item as usize * k..][..k];
                let behind = &items[places.partition_point(|other| other <= place)..];
                behind.iter().for_each(|&other| line[other as usize] += weight);
                if self.rest_last {
                    line.iter_mut().zip(&is_unlisted).for_each(|(sum, is)| *sum += weight * is);
                }
            }
            items.iter().for_each(|&item| is_unlisted[item as usize] = 1.0);
        }
        Ok(())
    }

    /// For each item, the first item of the group that chains of rows join it to (by union-find).
    /// A row that ties all its items joins them only if `ties_join`.
    pub fn groups(&self, ties_join: bool, runner: &Runner) -> Result<Vec<u32>> {
        let mut parents = tabulated(self.n_items, |item| item as u32, runner)?;
        let root = |parents: &mut [u32], mut item: u32| {
            while parents[item as usize] != item {
                parents[item as usize] = parents[parents[item as usize] as usize];
                item = parents[item as usize];
            }
            item
        };
        let mut n_groups = self.n_items;
        for row in 0..self.n_rows() {
            let entries = self.entries(row..row + 1);
            runner.check_over(&entries)?;
            let places = &self.places[entries.clone()];
            let has_rest = self.rest_last && places.len() < self.n_items;
            let counts =
                ties_join || places.first() != places.last() || has_rest && !places.is_empty();
            if counts && self.rest_last || n_groups == 1 {
                return filled(self.n_items, 0);
            }
            for pair in self.items[entries].windows(2).filter(|_| counts) {
                let a = root(&mut parents, pair[0]);
                let b = root(&mut parents, pair[1]);
                parents[a.max(b) as usize] = a.min(b);
                n_groups -= usize::from(a != b);
            }
        }
        for item in 0..self.n_items {
            parents[item] = parents[parents[item] as usize];
        }
        Ok(parents)
    }
}
