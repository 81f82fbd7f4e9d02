"""Draws regular expressions."""

from hypothesis import strategies as st


def regexes(classes, repeats, anchors, openings):
    """Nested patterns, made of one syntax's parts. `openings` are the ways to open a group."""
    classes, repeats, anchors, openings = map(
        st.sampled_from, (classes, repeats, anchors, openings)
    )

    def compound(parts):
        return st.one_of(
            st.lists(parts | anchors, min_size=2, max_size=3).map("".join),
            st.lists(parts, min_size=2, max_size=3).map("|".join),
            st.tuples(openings, parts, st.just(")"), repeats).map("".join),
            st.tuples(parts, st.sampled_from(["(?=", "(?!"]), parts, st.just(")")).map("".join),
        )

    return compound(st.recursive(st.tuples(classes, repeats).map("".join), compound, max_leaves=4))
