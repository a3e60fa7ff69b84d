"""Prints options.md from the commands' own declarations: python docs/make_options.py"""

from copy import copy

import click

from impasto.cli import impasto


def rows(command):
    for option in command.params:
        if isinstance(option, click.Option):
            option = copy(option)
            option.hidden = False
            names, words = option.get_help_record(click.Context(command))
            yield "| `{}` | {} |".format(*(text.replace("|", "\\|") for text in (names, words)))


def section(title, about, lines):
    return "\n".join(
        [f"## {title}", "", about, "", "| Option | Meaning |", "|---|---|", *lines, ""]
    )


def page():
    commands = dict(impasto.commands)
    trainers = {
        f"train {name}": command for name, command in commands.pop("train").commands.items()
    }
    commands |= {name: trainers.pop(name) for name in ("train probes", "train thin")}
    trainers["tune"] = commands.pop("tune")
    shared = [
        row for row in rows(trainers["tune"]) if all(row in rows(c) for c in trainers.values())
    ]
    painting = [row for row in rows(commands["paint"]) if row in rows(commands["compare"])]
    parts = ["# Options\n\nMade by `python docs/make_options.py > docs/options.md`.\n"]
    for name, command in (commands | trainers).items():
        usage = " ".join(["impasto", name, *command.collect_usage_pieces(click.Context(command))])
        left_out, more = [], ""
        if name in trainers:
            left_out, more = shared, " It also takes [the options of all training](#all-training)."
        elif name == "compare":
            left_out, more = painting, " It also takes `paint`'s options for sizes and methods."
        lines = [row for row in rows(command) if row not in left_out]
        parts.append(section(name, f"`{usage}`\n\n{command.help}{more}", lines))
    parts.append(
        section("All training", "For `tune`, and `train` but for `probes` and `thin`.", shared)
    )
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
