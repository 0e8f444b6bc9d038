# SPDX-License-Identifier: MIT
"""Usage: man_pages.py VERSION OUTPUT_DIRECTORY [KERNEL_DOC]

Writes the man pages of sections 3 and 7. KERNEL_DOC, the kernel's scripts/kernel-doc, formats the
comments of the public headers. This script splits its output into one page for each function, and
one for each header with the overview, types and macros.

Without KERNEL_DOC the same page names are written, but each page is a listing of its header.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
MAIN_HEADER = ROOT / "libtopicdev/include/topicdev.h"
HEADERS = sorted(ROOT.glob("libtopicdev/include/topicdev/*.h"))
ABI_HEADER = ROOT / "uapi/linux/topic.h"

FUNCTION = re.compile(r"^TOPICDEV_API\s[^(;]*?(\w+)\(", re.MULTILINE)
# kernel-doc cannot parse these, and they mean nothing to a reader.
ANNOTATION = re.compile(r"^TOPICDEV_API\s|alignas\(\w+\) |\s+TOPICDEV_OPTIONAL(?=;)", re.MULTILINE)
# The name in a kernel-doc comment, and the declaration that follows the comment.
DOCUMENTED_DECLARATION = re.compile(
    r"^/\*\*\n \* (?!DOC:)(?:\w+ )?(\w+)(?:\(\))? - .*?\*/\n"
    r"((?:struct|union|enum) \w+ \{.*?^\};|.*?(?=\n\n|\n/\*))",
    re.MULTILINE | re.DOTALL,
)
# kernel-doc drops blank lines, so this word marks the start of a paragraph in its input.
PARAGRAPH_MARK = "PARAGRAPHMARK "


def read_header(path: Path) -> str:
    return ANNOTATION.sub("", path.read_text())


def get_summary(header: Path) -> str:
    return header.read_text().partition("DOC: ")[2].splitlines()[0]


def run_kernel_doc(kernel_doc: Path, source: str, *options: str) -> tuple[str, str]:
    """Returns the output and the warnings of kernel-doc for the C text `source`."""
    with tempfile.NamedTemporaryFile("w", suffix=".h") as file:
        file.write(source)
        file.flush()
        command = [str(kernel_doc), *options, file.name]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
    return result.stdout, result.stderr


def format_listing(code: str) -> str:
    code = code.expandtabs(8).replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return ".nf\n" + "".join(f"\\&{line}\n" for line in code.splitlines()) + ".fi\n"


def format_declaration(declaration: str) -> str:
    if declaration.endswith(");"):
        # One parameter to a line, because the header's lines are wider than a man page.
        name, _, parameters = " ".join(declaration.split()).rpartition("(")
        separator = "\n    " if "," in parameters else ""
        declaration = f"{name}({separator}" + parameters.replace(", ", "," + separator)
    return format_listing(declaration.expandtabs(4))


def split_sections(page: str) -> dict[str, str]:
    """Maps the upper-case heading of each section in a page from kernel-doc to its text."""
    page = page.replace(PARAGRAPH_MARK, ".PP\n")
    page = re.sub(r"^\* ", r".IP \\(bu 2\n", page, flags=re.MULTILINE)
    page = re.sub(r"(?<![\w\\])-(?=E[A-Z0-9]{2})", r"\\-", page)
    page = re.sub(r"^(\.IP .*) 12$", r"\1", page, flags=re.MULTILINE)
    _, *parts = re.split(r'^\.SH "?(.*?)"?\n', re.sub(r"\n\s*\n", "\n", page), flags=re.MULTILINE)
    return {
        heading.upper(): text.removeprefix(".PP\n")
        for heading, text in zip(parts[::2], parts[1::2], strict=True)
    }


def format_comments(kernel_doc: Path, header: Path) -> tuple[str, dict[str, dict[str, str]]]:
    """Returns the overview of `header`, and the sections of each declaration by name."""
    source = read_header(header)
    declarations = dict(DOCUMENTED_DECLARATION.findall(source))
    marked = re.sub(r"(\n \*\n \* )(?!@\w+:|Context:|Return:)", rf"\1{PARAGRAPH_MARK}", source)
    output, _ = run_kernel_doc(kernel_doc, marked, "-man")
    overview, entries = "", {}
    for page in re.split(r"^\.TH .*\n", output, flags=re.MULTILINE)[1:]:
        sections = split_sections(page)
        if "NAME" not in sections:
            overview += "".join(sections.values())
            continue
        name = sections["NAME"].partition(r" \-")[0].split()[-1]
        # kernel-doc's synopsis lacks the values of macros and, in Linux 6.1, parameter names.
        sections["SYNOPSIS"] = format_declaration(declarations[name])
        if declarations[name].endswith("(void);"):
            sections.pop("ARGUMENTS", None)
        entries[name] = sections
    return overview, entries


class Manual:
    def __init__(self, version: str, directory: Path, kernel_doc: Path | None) -> None:
        self.version = version
        self.directory = directory
        self.kernel_doc = kernel_doc

    def write_page(self, name: str, section: int, sections: dict[str, str]) -> Path:
        path = self.directory / f"man{section}/{name}.{section}"
        path.parent.mkdir(parents=True, exist_ok=True)
        title = f'.TH {name.upper()} {section} "" "topicdev {self.version}"\n.nh\n.ad l\n'
        body = "".join(f'.SH "{heading}"\n{text}' for heading, text in sections.items())
        path.write_text(title + body)
        return path

    def write_header_page(
        self, name: str, section: int, summary: str, include: str, body: dict[str, str]
    ) -> Path:
        head = {"NAME": f"{name} \\- {summary}\n", "SYNOPSIS": f".B #include <{include}>\n"}
        return self.write_page(name, section, head | body)

    def write_header_pages(self, header: Path) -> None:
        """Writes the page of `header` and the pages of its functions."""
        page_name, include = f"topicdev-{header.stem}", f"topicdev/{header.name}"
        functions = FUNCTION.findall(header.read_text())
        see_also = {"SEE ALSO": ".BR topicdev (7)\n"}
        if not self.kernel_doc:
            body = {"DESCRIPTION": format_listing(read_header(header))} | see_also
            page = self.write_header_page(page_name, 3, get_summary(header), include, body)
            for function in functions:
                page.with_stem(function).symlink_to(page.name)
            return

        overview, entries = format_comments(self.kernel_doc, header)
        body = {"DESCRIPTION": overview}
        for name, sections in entries.items():
            title, _, summary = sections["NAME"].partition(r" \- ")
            if name in functions:
                sections["SYNOPSIS"] = f".B #include <{include}>\n.PP\n" + sections["SYNOPSIS"]
                sections["SEE ALSO"] = f".BR {page_name} (3),\n.BR topicdev (7)\n"
                self.write_page(name, 3, sections)
                body["FUNCTIONS"] = body.get("FUNCTIONS", "") + f".TP\n.BR {name} (3)\n{summary}"
            else:
                del sections["NAME"]
                text = f".SS {title}\n" + ".PP\n".join([summary, *sections.values()])
                body["TYPES AND MACROS"] = body.get("TYPES AND MACROS", "") + text
        self.write_header_page(page_name, 3, get_summary(header), include, body | see_also)

    def write_overview_pages(self) -> None:
        # The ioctls are documented in ordinary comments, which kernel-doc would omit.
        abi = {"DESCRIPTION": format_listing(ABI_HEADER.read_text())}
        abi["SEE ALSO"] = ".BR topicdev (7)\n"
        abi_summary = "The kernel ABI of /dev/topic"
        self.write_header_page("topicdev-abi", 7, abi_summary, "linux/topic.h", abi)

        if self.kernel_doc:
            description, _ = format_comments(self.kernel_doc, MAIN_HEADER)
        else:
            description = format_listing(read_header(MAIN_HEADER))
        index = [
            ("topicctl (1)", "The command-line tool"),
            *((f"topicdev-{header.stem} (3)", get_summary(header)) for header in HEADERS),
            ("topicdev-abi (7)", abi_summary),
        ]
        see_also = "".join(f".TP\n.BR {page}\n{summary}\n" for page, summary in index)
        body = {"DESCRIPTION": description, "SEE ALSO": see_also}
        self.write_header_page("topicdev", 7, get_summary(MAIN_HEADER), "topicdev.h", body)


def write_manual(version: str, directory: Path, kernel_doc: Path | None) -> None:
    manual = Manual(version, directory, kernel_doc)
    for header in HEADERS:
        manual.write_header_pages(header)
    manual.write_overview_pages()


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    if len(sys.argv) == 3:
        print("man_pages.py: no kernel-doc; the man pages will list the headers", file=sys.stderr)
    write_manual(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]) if sys.argv[3:] else None)
