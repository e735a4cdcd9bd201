"""Every guess that the reader makes. To find the rule that decided a reading, start here.

| question                                     | module                                 |
|----------------------------------------------|----------------------------------------|
| what a heading or a cell may say             | `words`, which has all the word lists  |
| the separator, and where the header is       | `separator`, `header`                  |
| which layout, and which columns              | `choice`, from each layout's detector  |
| a layout's own evidence                      | `layouts/`, a module for each          |
| which columns `columns=` means               | `selection`                            |
| whether numbers are ranks, scores or codes   | `numbering`, `bare_ranks`              |
| whether amounts with a unit are scores       | `amounts`                              |
| the sides of a match                         | `sides`                                |
| which column says who won                    | `results`, the table of evidence       |
| which headings mean a result, or a side's    | `headings`                             |
| what the cells of a result mean              | `outcomes`, weighed in `findings`      |
| matches that are listed twice                | `mirrors`                              |
| counts, clusters, and what a gap or NA means | `counts`, `clusters`, `gaps`           |
"""
