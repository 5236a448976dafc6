"""A form with a field for each of a method's parameters, whatever its type."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from ...core.methods.parameters import Parameters, alternatives, as_text, choices_of
from ...viewer.widgets.basic import Choice, label, plain_tip

_SPIN_LIMIT = 2**31 - 1
_LONGEST_TEXT = 1 << 24


class ParameterField(NamedTuple):
    widget: QWidget
    read: Callable[[], Any]
    """Gives a proper value, or text for `Method.parse`."""


def _options(kinds: list[inspect.Type]) -> list[Any]:
    """All values that the type allows, or none if they cannot be listed."""
    listed = [
        [None]
        if isinstance(kind, inspect.NoneType)
        else [True, False]
        if isinstance(kind, inspect.BoolType)
        else choices_of(kind)
        for kind in kinds
    ]
    return [value for values in listed for value in values] if all(listed) else []


def _caption(option: object) -> str:
    return "(none)" if option is None else option.name if isinstance(option, Enum) else as_text(option)


def _spin_range(kind: inspect.Type) -> tuple[int, int] | None:
    """Only for integers with both bounds, since a spin box would clamp any other."""
    if not isinstance(kind, inspect.IntType) or kind.ge is None or kind.le is None:
        return None
    return (kind.ge, kind.le) if -_SPIN_LIMIT <= kind.ge <= kind.le <= _SPIN_LIMIT else None


def _field(kinds: list[inspect.Type], value: Any) -> ParameterField:
    only = kinds[0] if len(kinds) == 1 else inspect.AnyType()
    if isinstance(only, inspect.BoolType):
        box = QCheckBox()
        box.setChecked(value is True)
        return ParameterField(box, box.isChecked)
    if options := _options(kinds):
        choice = Choice({n: _caption(each) for n, each in enumerate(options)})
        choice.show_value(options.index(value) if value in options else 0)
        return ParameterField(choice, lambda: options[choice.currentIndex()])
    if (bounds := _spin_range(only)) and isinstance(value, int):
        number = QSpinBox()
        number.setRange(*bounds)
        number.setValue(value)
        return ParameterField(number, number.value)
    shown, line = "" if value is msgspec.NODEFAULT else as_text(value), QLineEdit()
    line.setMaxLength(_LONGEST_TEXT)
    line.setText(shown)
    if value is msgspec.NODEFAULT or any(isinstance(kind, inspect.NoneType) for kind in kinds):
        line.setPlaceholderText("required" if value is msgspec.NODEFAULT else "none")
    untouched = line.text()
    return ParameterField(line, lambda: value if line.text() == untouched else line.text())


def _default(field: inspect.Field) -> Any:
    return field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()


class ParameterForm(QWidget):
    """The method dialog makes a new one whenever another method is chosen."""

    def __init__(self, parameters: type[Parameters], values: Mapping[str, Any]) -> None:
        """Parameters that `values` lacks show their defaults."""
        super().__init__()
        self.fields: dict[str, ParameterField] = {}
        self._defaults: dict[str, Any] = {}
        form, model = QFormLayout(self), inspect.type_info(parameters)
        form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        assert isinstance(model, inspect.StructType)
        for each in model.fields:
            self._defaults[each.name] = _default(each)
            value = values.get(each.name, self._defaults[each.name])
            field = self.fields[each.name] = _field(alternatives(each.type), value)
            extras = each.type.extra_json_schema if isinstance(each.type, inspect.Metadata) else None
            field.widget.setToolTip(plain_tip(each.name))
            form.addRow(label((extras or {}).get("description", each.name)), field.widget)
        if not model.fields:
            form.addRow(label("This method has no parameters.", "muted"))

    def values(self) -> dict[str, Any]:
        """Without the fields that are still empty or hold their default object."""
        read = {name: field.read() for name, field in self.fields.items()}
        return {
            name: value
            for name, value in read.items()
            if value is not self._defaults[name] and value is not msgspec.NODEFAULT
        }
