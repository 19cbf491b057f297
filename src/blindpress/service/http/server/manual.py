"""The page at ``/docs``, written from the OpenAPI description. It has no script, and loads nothing."""

from html import escape
from typing import Any

POLICY = "default-src 'none'; style-src 'unsafe-inline'"

_STYLE = "body { font: 16px/1.5 sans-serif; max-width: 50em; margin: 2em auto; padding: 0 1em } h2 { font-size: 1em }"


def page(description: dict[str, Any]) -> str:
    title, lines = escape(description["info"]["title"]), []
    for path, methods in description["paths"].items():
        for method, route in methods.items():
            query = "&".join(f"{each['name']}=" for each in route.get("parameters", []) if each["in"] == "query")
            lines.append(f"<h2><code>{escape(f'{method.upper()} {path}?{query}'.rstrip('?'))}</code></h2>")
            lines.append(f"<p>{_text(route.get('description', ''))}</p>")
    for name, schema in description["components"]["schemas"].items():
        if "description" in schema:
            lines.append(f"<h2>{escape(name)}: <code>{escape(', '.join(schema.get('properties', ())))}</code></h2>")
            lines.append("<p>" + _text(schema["description"].partition("\n\n")[0]) + "</p>")
    return (
        f'<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
        f"<h1>{title}</h1><p>{escape(description['info']['summary'])} Send <code>Authorization: Bearer TOKEN</code>. "
        '<a href="openapi.json">openapi.json</a> has the details. <code>push</code> and <code>pull</code> use the '
        f"WebSocket at <code>/v1/link</code>.</p>{''.join(lines)}</html>"
    )


def _text(markdown: str) -> str:
    parts = escape(markdown).split("`")
    return "".join(f"<code>{part}</code>" if number % 2 else part for number, part in enumerate(parts))
