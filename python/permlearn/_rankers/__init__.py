"""The label rankers. `base` embeds, regresses and decodes; each public class builds a regressor."""
