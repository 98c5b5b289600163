"""Times `leashfs check` on 1,000 mixed rules, and what the search for holes adds to each start."""

import subprocess
import sys
from pathlib import Path

from search import hundred_rules, leashfs, medians

Rules = list[tuple[str, list[str]]]


def mixed_rules(count: int) -> Rules:
    """Secrets denied everywhere, then projects with their own denials, approvals and exceptions."""
    shapes = ["/**/*.secret{}", "/**/.token{}", "/**/private{}/**", "/**/{{key,cert}}{}_*.bin"]
    rules = [("deny", [shapes[number % 4].format(number)]) for number in range(count // 5)]
    for number in range(count):
        project = f"/workspace/project{number}"
        rules += [
            ("allow", [f"{project}/vault/README.md"]),
            ("deny", [f"{project}/vault/**", f"{project}/.env"]),
            ("interrupt", [f"{project}/deploy/*.y[a]ml"]),
            ("allow", [f"{project}/src/**/*.{{rs,py}}", f"{project}/docs/**"]),
            ("allow", [f"{project}/**"] if number % 10 == 0 else [f"{project}/vault/public/*"]),
        ]
        if number % 10:
            rules.insert(-4, rules.pop())
    return [*rules[: count - 1], ("deny", ["/**"])]


def with_holes_allowed(command: list[str]) -> list[str]:
    config = Path(command[-1])
    copy = config.with_suffix(".unchecked.toml")
    copy.write_text("allow_holes = true\n" + config.read_text())
    return [*command[:-1], str(copy)]


def main(work: Path) -> None:
    # A tree of one file, so that the figures are those of the rules and not of the walk for links.
    work = work / "analysis"
    (work / "tree").mkdir(parents=True, exist_ok=True)
    (work / "tree/file").touch()
    check = [*leashfs(work, "thousand", mixed_rules(1000)), "check"]
    report = subprocess.run(check, capture_output=True, check=True, text=True).stdout
    if "[undecided]" in report:
        sys.exit("the check gave up on some rules")
    print(f"check, 1,000 rules: {medians([check])[0]:.0f} ms. {report.splitlines()[-1]}")
    for name, rules in [("search", hundred_rules()), ("mixed", mixed_rules(100))]:
        start = leashfs(work, name, rules)
        checked, unchecked = medians([[*start, "ls"], [*with_holes_allowed(start), "ls"]])
        print(f"ls, 100 {name} rules: {checked:.2f} ms, of which holes {checked - unchecked:.2f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
