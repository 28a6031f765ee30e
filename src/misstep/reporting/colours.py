"""The colours of the figures and the page. They are Okabe and Ito's, and a shape always backs up a colour."""

GREEN, BLUE, VERMILION, PURPLE, ORANGE, SKY = "#009e73", "#0072b2", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9"
INK, MUTED, RULE = "#1b2430", "#5b6675", "#dfe3e8"

SERIES = (GREEN, BLUE, VERMILION, PURPLE, ORANGE, SKY, INK, "#8a8f98")
KINDS = {"exploration": BLUE, "exploitation": VERMILION, "both": PURPLE}
WASTED = "#8c6d1f"
MAP = {
    "unknown": "#c9ced6",
    "wall": "#49525f",
    "hidden-wall": "#9aa2ae",
    "hidden": "#e2e5ea",
    "observed": "#ffffff",
    "unobserved": "#dcedf9",
    "target": ORANGE,
    "path": "#98a2af",
    "better": GREEN,
}
# Each state of a task: its fill, its outline and its text.
TASK_STATES = {
    "undiscovered": ("#f3f4f6", "#aab1bb", "#6d7682"),
    "waiting": ("#ffffff", INK, INK),
    "ready": ("#f0e442", INK, INK),
    "achieved": ("#00775a", "#00775a", "#ffffff"),
}
