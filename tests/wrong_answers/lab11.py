WRONG = {
    "add_counts": [
        lambda tables: {word: count for table in tables for word, count in table.items()},
        lambda tables: {word: sum(t.get(word, 0) for t in tables) for word in tables[0]},
    ],
    "move_cut": [
        lambda data, at: data.find(b"\n", at) + 1,
        lambda data, at: at and data.find(b"\n", at - 1) + 1,
        lambda data, at: data.rfind(b"\n", 0, at) + 1,
    ],
    "enough_text": [
        lambda scores, loss: min(
            s for s in scores if scores[s] > max(scores.values()) * (1 - loss)
        ),
        lambda scores, loss: min(
            s for s in scores if scores[s] >= scores[max(scores)] * (1 - loss)
        ),
        lambda scores, loss: min(
            s for s in scores if scores[s] * (1 + loss) >= max(scores.values())
        ),
        lambda scores, loss: min(
            (v, s) for s, v in scores.items() if v >= max(scores.values()) * (1 - loss)
        )[1],
        lambda scores, loss: min(s for s in scores if scores[s] >= max(scores.values()) - loss),
        lambda scores, loss: next(
            size for size in scores if scores[size] >= max(scores.values()) * (1 - loss)
        ),
        lambda scores, loss: max(scores, key=scores.get),
    ],
}
