"""The form in which the learner decides on the final tokenizer."""

import ipywidgets

import sv_utils
from sv_utils.course.project import Project, Recipe
from sv_utils.sweep import SIZES
from sv_utils.views.display import Live, Picture, note, stacked
from sv_utils.views.tokens import show_tokens


def decision_form(project: Project) -> Live:
    """Each change trains the tokenizer, measures it, and saves the decision for lab 07."""
    text, documents, recommended = project.text(), project.all_train, project.recommended()
    gpt2 = sv_utils.Tokenizer.load("gpt2")
    first = shown = project.decided() or recommended

    def draw(vocab_size: int, pattern: str, pretrained: str) -> Picture:
        nonlocal shown
        recipe = Recipe(vocab_size, pattern, pretrained or None)
        tokenizer = sv_utils.train(documents, **recipe.options(), progress=False)
        tokenizer.save(project.folder / "tokenizer_chosen")
        if recipe != shown:
            project.decide(None if recipe == recommended else recipe)
            shown = recipe
        score = sv_utils.compare(tokenizer, text.held_out, progress=False)["bytes/token"].item()
        lines = [
            f"✓ Lab 07 will use: {recipe}.",
            f"Recommended: {'the same' if recipe == recommended else recommended}.",
            f"{len(tokenizer):,} entries give {score:.2f} bytes per token on held-out text.",
        ]
        if len(tokenizer) < vocab_size:
            lines.append(f"Your text fills only {len(tokenizer):,} of the {vocab_size:,}.")
        if not pretrained and "GPT-2" in sizes[vocab_size]:
            lines.append("To keep GPT-2's entries, also choose it under Start from.")
        if pretrained:
            kept = tokenizer.vocab[: len(gpt2)] == gpt2.vocab
            lines.append(f"GPT-2's ids {'are kept' if kept else 'have changed'}.")
        return stacked(note("\n".join(lines)), show_tokens(text.sample, tokenizer))

    sizes = {size: f"{size:,}" for size in (*SIZES, recommended.vocab_size, first.vocab_size)}
    sizes |= {len(gpt2) + n: f"{len(gpt2) + n:,} (GPT-2's and {n:,} more)" for n in (5_000, 8_000)}
    starts = {"scratch": "", "GPT-2's tokenizer": "gpt2"}
    if first.pretrained not in (None, "gpt2"):
        starts[first.pretrained] = first.pretrained
    return Live(
        "Decision",
        draw,
        vocab_size=ipywidgets.Dropdown(
            options=[(sizes[size], size) for size in sorted(sizes)],
            value=first.vocab_size,
            description="Entries",
        ),
        pattern=ipywidgets.Dropdown(
            options=["gpt2", "marks"], value=first.pattern, description="Split pattern"
        ),
        pretrained=ipywidgets.Dropdown(
            options=starts, value=first.pretrained or "", description="Start from"
        ),
    )
