"""All the words that detection knows. Headings are compared word by word, in lower case."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The sides of a match

HOME = _words("home host hosts hosting local heim")
AWAY = _words("away visitor visitors visiting visit vis guest guests road gast visitante")
WINNER = _words("winner winners winning won w victor chosen preferred")
LOSER = _words("loser losers losing lost l defeated beaten rejected")
OPPONENT = _words("opponent opponents opp oppo opposition opposing against vs versus rival them")
OWN = _words("us we our me my self own for tm")
# Headings that differ in just these words are two sides, even if no name is seen in both columns.
# The first of each pair is the side that a score names first.
OPPOSITES = [
    (HOME, AWAY),
    (WINNER, LOSER),
    (OWN, OPPONENT),
    (_words("1 one"), _words("2 two")),
    *(
        (_words(first), _words(second))
        for first, second in map(
            str.split, ["a b", "0 1", "x y", "left right", "white black", "h a", "h v"]
        )
    ),
    (_words("red r"), _words("blue b")),
    (_words("first"), _words("second")),
]
# These are opposites too, but beside `home,away`, a `host` is something else.
MISMATCHED = [_words("host away"), _words("host visitor"), _words("home guest")]
# A third column, such as `option_c`, shows that two others are no match.
THIRD = {"b": "c", "y": "z"}
# Scores under these marks follow the sides' order, whatever the sides are called.
POSITIONS = (_words("1 a"), _words("2 b"))
# Beside `team,opponent`, these say whose score a column holds.
SCORED = _words("scored")
CONCEDED = _words("conceded allowed")
# Words that only say that a column names a side.
NAMES = _words(
    "name names id team player model item system club side squad fighter boxer competitor "
    "contestant participant candidate option entrant bot agent engine school corner neutral p t"
)
PARTNERS = _words("partner partners teammate mate")
VERSUS = re.compile(r"\S\s+(vs?\.?|versus|@)\s+\S", re.IGNORECASE)
# Words that a heading may run together with a side's, as in `teama` or `whitescore`.
RUN_TOGETHER = _words("team player model score goals points pts runs name win won id")
ABBREVIATIONS = {
    "ftr": "ft result",
    "fthg": "ft home goals",
    "ftag": "ft away goals",
    "htr": "ht result",
    "hg": "home goals",
    "ag": "away goals",
    "gf": "goals for",
    "ga": "goals against",
    "pf": "points for",
    "pa": "points against",
    "fulltime": "ft",
    "halftime": "ht",
}

# The result of a match

# Over nothing but 0 and 1, these may give the winner's index.
NAMES_WINNER = _words(
    "winner winning victor chosen preference preferred better sieger gewinner ganador vainqueur"
)
NAMES_LOSER = _words("loser losing lost loss lose defeat defeated")
RESULT = _words(
    "result results res outcome verdict judgment judgement won win victory wl wdl wld wlt "
    "ergebnis endstand resultado resultat résultat risultato uitslag"
)
SCORE = _words("score scores scoreline goal goals points pts runs tore goles gols buts punkte")
SCORE_FILLERS = _words("won count")
FINAL = _words("ft final")
# These change nothing in a heading such as `match result` or `who won`.
RESULT_FILLERS = _words("match game bout fight battle the of is has did who by overall official")
WINS = _words("wins victories")
DRAWS = _words("draw draws drawn tie ties tied")
# What a side wins on the way to the match, in sports that give no other score.
PARTS_WON = _words("sets frames legs maps")
# What is counted for each side, and is known to be no score.
MEASURES = _words(
    "rank ranking rating elo glicko odds prob probability seed age len length tokens height weight "
    "reach shots corners cards yellow red fouls offsides saves passes possession xg aces errors "
    "hits rebounds assists turnovers yards rest days streak form value price cost latency time "
    "wins losses draws played position pos fans diff"
)
# A column that names a side under one of these words is about something else than who won.
NOT_THE_RESULT = _words(
    "half ht interval break quarter period inning innings set leg aggregate agg shootout penalties "
    "penalty pens toss coin predicted prediction pred predict forecast expected projected tip "
    "tipped pick picked bet backed odds spread favourite favorite favoured favored fav underdog "
    "seed seeded higher ranked host hosted venue ground site location loc serve server served "
    "serving kick kickoff kicked first opening opener start starter started starts starting bat "
    "batting possession corners cards shots fouls previous prev last prior next head h2h record "
    "form formation leader leading lead holder group division pool section bracket court grade "
    "hand foot kit class tier arm variant shown time clock duration length season age range"
)
DRAW = re.compile(
    r"(draw|drawn|drew|d|x|t|tie|tied|both([ _]?(bad|good))?|neither|equal|even|level|same|remis"
    r"|no preference|=)( *\(.*\))?"
)
WON = _words("w win wins won victory winner")
LOST = _words("l loss lose loses lost defeat loser")
# What a cell may add to a side's name, as in `home win` or `A is better`.
SIDE_WON = _words("win wins won victory is better")
# Words for the first side and the second, whatever the headings are.
SIDE_PAIRS = [("left", "right"), ("first", "second"), ("a", "b")]
FLAGS = {"true": 1.0, "yes": 1.0, "y": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "0": 0.0}
MATCH_ID = _words("game match fixture bout gid gameid matchid id no nr num number key code")
DATE = _words("date datetime timestamp gameday")

# Rankings

ORDINALS = (  # noqa: SIM905
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
).split()
PLACE = r"choice|rank|place|\bpos(?:ition)?\b|\bpref|priority|pick|favou?rite"
RANKING = re.compile(r"rank(ing)?|order(ing)?")
ABOUT_RANKING = re.compile(r"rank|order|pref|choice|^list$")
# Under these, a row picks from everyone.
BALLOT = re.compile(r"choice|\bpref(erence|\b|\d|_)")
LONG = ("ranker", "item", "rank")
RANK = ("rank", "position", "place")
BEST_AND_WORST = ("best", "worst")
MEASURED = re.compile(r"\b(points?|pts|scores?|ratings?|stars?|grades?|marks|votes|accuracy)\b")
RANKED = re.compile(r"\b(rank|order|place|position)")
TASK = re.compile(r"((data ?sets?|tasks?|benchmarks?|problems?|instances?) ?)+(name)?")
TEXT_BOX = "other (please"
IDENTIFIER = re.compile(r"(.*[ _])?id|index")
ROW_NUMBER = re.compile(r"unnamed: 0|#|no|rank|pos(ition)?|place|index")
SUMMARY = re.compile(r"((grand )?totals?|sum|average|mean):?")

# Gaps

# Where a name is expected, these always mean "no answer".
GAPS = _words("n/a #n/a ? - – —")
# These usually do, but may be names: NA is also Namibia, and North America.
GAPS_OR_NAMES = _words("na nan null <na>")
PADDING_OR_NAMES = GAPS_OR_NAMES | {"none"}
BALLOT_MARKS = ("undervote", "skipped", "overvote")

# Counts and clusters

COUNT = re.compile(
    r"n|((n|num|no|number)\W?(of)?[ _]?)?(counts?|freq(uency)?|votes|voters|ballots)"
)
WEIGHT = re.compile(r"(survey|sample|sampling|case|final)?(weights?|wt|wgt)")
# Also within a name, as in `pweight`, `wtfinal` and `PERWT`.
SAYS_SURVEY_WEIGHT = re.compile(r"weight|wgt|wght|\bwt|wt\b")
# Who gave a ranking, or what it is about.
CLUSTER = re.compile(
    "(prompt|question|worker|respondent|rater|annotator|labell?er|judge|assessor|reviewer|"
    "participant|panell?ist|user|voter|subject|customer|ranker|person)(id|uid|no|num|number|name)?"
)

# The extra header rows that programs write

KEBI_TYPES = _words("double numeric integer int real float string nominal")
SURVEYMONKEY_PLAIN_ANSWERS = {"response", "open-ended response"}
QUALTRICS_OWN_COLUMNS = {
    ("startdate", "start date"),
    ("responseid", "response id"),
    ("v1", "responseid"),
    ("v8", "startdate"),
}
