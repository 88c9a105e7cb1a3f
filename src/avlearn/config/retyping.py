"""Refusing values that YAML reads as something other than what was written, such as `no`, `01` and `1.10`."""

import re
from collections.abc import Iterator

import yaml
from yaml.constructor import SafeConstructor

from avlearn.config.features import BackboneChoice, Features
from avlearn.config.schema import Compute, Config, Dataset
from avlearn.config.section import takes
from avlearn.errors import UserError

TEXT_KEYS = {"method", *Features.model_fields} | {
    key
    for section in (Dataset, Compute, BackboneChoice)
    for key, field in section.model_fields.items()
    if takes(field.annotation, str)
}
LABEL_LISTS = ("class_order", "classes")  # a single value there is a number, not a label
NAMING_KEYS = ("datasets", "variants", "stream_weights", "bandwidth")  # what lies under them is named by the user
KINDS = {"bool": "a truth value", "int": "a number", "float": "a number", "timestamp": "a date"}


def _scalars(node: yaml.Node, key: str, seen: set[int]) -> Iterator[tuple[yaml.ScalarNode, bool]]:
    """Each scalar under `key`, and whether text is meant."""
    if isinstance(node, yaml.ScalarNode):
        yield node, key in TEXT_KEYS and key not in LABEL_LISTS
    elif id(node) not in seen:  # an alias can make a loop
        for item in node.value:
            if isinstance(node, yaml.SequenceNode):
                yield from _scalars(item, "positive" if key in LABEL_LISTS else key, seen | {id(node)})
            elif isinstance(name := item[0], yaml.ScalarNode):
                yield name, key in NAMING_KEYS
                yield from _scalars(item[1], "" if key in NAMING_KEYS else name.value, seen | {id(node)})


def _own_settings(document: yaml.Node) -> Iterator[tuple[str, yaml.Node]]:
    """Find avlearn's settings in a file that may also have those of a workflow that uses avlearn as a module."""
    for key, value in document.value if isinstance(document, yaml.MappingNode) else []:
        if key.value == "avlearn":
            yield from _own_settings(value)
        elif isinstance(key, yaml.ScalarNode) and key.value in Config.model_fields:
            yield key.value, value


def check_types(document: yaml.Node, where: str, key: str | None = None) -> None:
    """`document` is a whole config, or the value of `key`."""
    for name, value in _own_settings(document) if key is None else [(key, document)]:
        for node, is_text in _scalars(value, name, set()):
            if problem := _problem(node, is_text):
                raise UserError(f"{where}, line {node.start_mark.line + 1}: {problem}")


def _problem(node: yaml.ScalarNode, is_text: bool) -> str | None:
    written, tag = node.value, node.tag.rpartition(":")[2]
    if tag not in KINDS:
        return None
    is_number = tag in ("int", "float")
    value = SafeConstructor().construct_object(node) if is_number else None
    if is_text and (not is_number or str(value) != written):
        read = f"the number {value}" if is_number else KINDS[tag]
        return f"YAML reads {written} as {read}, but text is meant. Quote it: '{written}'."
    is_octal = re.fullmatch(r"[-+]?0\d+", written) and value != int(written)
    if is_number and (is_octal or ":" in written):
        return f"YAML reads {written} as the number {value}. Write a plain number, or quote it if it is text."
    return None
