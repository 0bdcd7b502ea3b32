"""The class codes of the ASPRS LAS 1.4 specification."""

NEVER_CLASSIFIED, UNCLASSIFIED = 0, 1
NOISE = (7, 18)

# These say nothing of what a point is.
IGNORED_NAMES = {
    NEVER_CLASSIFIED: "never classified",
    UNCLASSIFIED: "unclassified",
    7: "low noise",
    12: "overlap",
    18: "high noise",
}
NAMES = {
    2: "ground",
    3: "low vegetation",
    4: "medium vegetation",
    5: "high vegetation",
    6: "building",
    8: "model key point",
    9: "water",
    10: "rail",
    11: "road surface",
    13: "wire guard",
    14: "wire conductor",
    15: "transmission tower",
    16: "wire connector",
    17: "bridge deck",
    19: "overhead structure",
    20: "ignored ground",
    21: "snow",
    22: "temporal exclusion",
}
