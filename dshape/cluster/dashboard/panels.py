"""The page's text, as HTML. All that a user has named passes through `escape`."""

from datetime import timedelta
from html import escape

from dshape.progress import Progress, StageProgress

INK, MUTED, FAINT, ACCENT = "#1c2733", "#66727f", "#e6eaef", "#1f6fb2"

STYLE = f"""
:host {{ color: {INK}; font: 14px/1.45 system-ui, sans-serif; }}
.bk-clearfix {{ width: 100%; }}
h1 {{ margin: 0; font-size: 22px; font-weight: 600; overflow-wrap: anywhere; }}
h2 {{ margin: 0; font-size: 15px; font-weight: 600; }}
p {{ margin: 2px 0 0; color: {MUTED}; }}
.state {{ margin-left: 10px; padding: 3px 10px; border-radius: 12px; font-size: 13px;
          vertical-align: middle; background: #e0eefa; color: {ACCENT}; }}
.state.finished {{ background: #ddf3e4; color: #1b7340; }}
.state.stopped {{ background: #fdebd7; color: #9a5200; }}
table {{ width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th {{ color: {MUTED}; font-size: 12px; font-weight: 500; }}
th, td {{ padding: 6px 0 6px 20px; text-align: right; white-space: nowrap; }}
tr > :first-child {{ padding-left: 0; text-align: left; }}
.stages td:first-child {{ font-weight: 600; }}
.stages td:nth-child(2) {{ width: 50%; }}
.bar {{ display: flex; height: 10px; border-radius: 5px; overflow: hidden; background: {FAINT}; }}
.resumed {{ background: #9cc3e4; }}
.done {{ background: {ACCENT}; }}
.skipped {{ max-height: 320px; margin-top: 8px; overflow-y: auto; }}
.skipped td {{ border-top: 1px solid {FAINT}; text-align: left; white-space: normal;
               overflow-wrap: anywhere; }}
.skipped td:last-child {{ color: {MUTED}; }}
"""

WAITING = "<h1>dshape</h1><p>No run has reported yet.</p>"


def heading(title: str, subtitle: str) -> str:
    return f"<h2>{escape(title)}</h2><p>{escape(subtitle)}</p>"


def summary(progress: Progress) -> str:
    state = escape(progress.state)
    facts = [
        f"{progress.items:,} items",
        f"{progress.plan} plan" if progress.plan else "",
        _duration(sum(stage.seconds for stage in progress.stages)),
    ]
    return (
        f'<h1>{escape(progress.store)}<span class="state {state}">{state}</span></h1>'
        f"<p>{escape(' · '.join(filter(None, facts)))}</p>"
    )


def stages(progress: Progress) -> str:
    titles = "".join(f"<th>{title}</th>" for title in ("Stage", "", "Done", "Rate", "Time", "Left"))
    rows = "".join(_stage(stage, progress.state == "running") for stage in progress.stages)
    return f'<table class="stages"><tr>{titles}</tr>{rows}</table>'


def skipped(progress: Progress) -> str:
    listed = len(progress.skipped)
    count = max(progress.skipped_count, listed)
    subtitle = f"{count:,} in all" if count else "None"
    if listed < count:
        subtitle += f"; the first {listed:,} are listed"
    rows = "".join(
        f"<tr><td>{escape(file.name)}</td><td>{escape(file.reason)}</td></tr>"
        for file in progress.skipped
    )
    return f'{heading("Skipped files", subtitle)}<div class="skipped"><table>{rows}</table></div>'


def _stage(stage: StageProgress, running: bool) -> str:
    parts = {"resumed": stage.resumed, "done": stage.done - stage.resumed}
    bar = "".join(
        f'<div class="{name}" style="width: {amount / max(stage.total, 1):.2%}"></div>'
        for name, amount in parts.items()
    )
    cells = [
        escape(stage.name),
        f'<div class="bar">{bar}</div>',
        f"{stage.done:,} of {stage.total:,} {escape(stage.unit)}",
        _rate(stage.rate),
        _duration(stage.seconds),
        _duration(stage.seconds_left) if running else "",
    ]
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _rate(rate: float) -> str:
    if not rate:
        return ""
    return f"{rate:,.0f}/s" if rate >= 100 else f"{rate:.3g}/s"


def _duration(seconds: float | None) -> str:
    if not seconds:
        return ""
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))
