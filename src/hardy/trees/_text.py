"""Checking stored trees, since LightGBM follows any index in its text without looking."""

import re

WHOLE, REAL = r"-?\d{1,10}", r"-?(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|inf)"
FIELDS = {
    **dict.fromkeys(("num_leaves", "num_cat", "split_feature", "decision_type"), WHOLE),
    **dict.fromkeys(("left_child", "right_child", "cat_boundaries", "cat_threshold"), WHOLE),
    **dict.fromkeys(("threshold", "leaf_value"), REAL),
}
PATTERNS = {name: re.compile(rf"({kind}( {kind})*+)?", re.ASCII) for name, kind in FIELDS.items()}
OF_SPLITS = ("split_feature", "decision_type", "left_child", "right_child", "threshold")


def checked_text(text: str, outputs: int) -> str:
    """Return only the fields that predicting needs, or raise ValueError if any is unsound."""
    head, *trees = (_fields(part) for part in text.partition("end of trees")[0].split("\nTree="))
    width = head["feature_names"].count(" ") + 1
    if not trees or len(trees) % outputs:
        raise ValueError("The trees do not make whole rounds.")
    lines = [
        *("tree", "version=v4", f"num_class={outputs}", f"num_tree_per_iteration={outputs}"),
        *("label_index=0", f"max_feature_idx={width - 1}"),
        "feature_names=" + " ".join(f"Column_{j}" for j in range(width)),
        "feature_infos=" + " ".join(["none"] * width),
    ]
    for number, tree in enumerate(trees):
        if not _is_sound(tree, width):
            raise ValueError(f"Tree {number} is unsound.")
        lines += ["", f"Tree={number}", *(f"{k}={tree[k]}" for k in FIELDS if k in tree)]
    return "\n".join([*lines, "", "end of trees", ""])


def _fields(part: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in part.split("\n"))


def _is_sound(tree: dict[str, str], width: int) -> bool:
    if not all(pattern.fullmatch(tree.get(name, "")) for name, pattern in PATTERNS.items()):
        return False
    leaves, sets = int(tree["num_leaves"]), int(tree["num_cat"])
    features, kinds, left, right, thresholds = splits = [tree[k].split() for k in OF_SPLITS]
    if {len(part) + 1 for part in splits} | {len(tree["leaf_value"].split())} != {leaves}:
        return False
    bounds = [int(bound) for bound in tree.get("cat_boundaries", "0").split()]
    ends = [0, len(tree.get("cat_threshold", "").split())]
    if (
        not 0 <= sets == len(bounds) - 1
        or bounds != sorted(bounds)
        or [bounds[0], bounds[-1]] != ends
    ):
        return False
    children = [(at, int(child)) for side in (left, right) for at, child in enumerate(side)]
    return (
        all(at < child < leaves - 1 or -leaves <= child < 0 for at, child in children)
        and all(0 <= int(feature) < width for feature in features)
        and all(0 <= float(t) < sets for t, k in zip(thresholds, kinds, strict=True) if int(k) % 2)
    )
