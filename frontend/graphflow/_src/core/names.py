"""Moving a name into a scope, and out of one."""

from __future__ import annotations


def _marked(name: str) -> tuple[str, str]:
    """The mark of a control input or a colocation group, if any, and the name after it."""
    mark = next(x for x in ("^", "loc:@", "") if name.startswith(x))
    return mark, name.removeprefix(mark)


def prepend_name_scope(name: str, import_scope: str | None) -> str:
    """A name as it is after an import into a scope."""
    mark, plain = _marked(name)
    return f"{mark}{import_scope.rstrip('/')}/{plain}" if import_scope else name


def strip_name_scope(name: str, export_scope: str | None) -> str:
    """A name as it is after an export from a scope."""
    (mark, plain), scope = _marked(name), f"{(export_scope or '').rstrip('/')}/"
    inside = export_scope and plain.startswith(scope)
    return mark + plain.removeprefix(scope).lstrip("/") if inside else name
