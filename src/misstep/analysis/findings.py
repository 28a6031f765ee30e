"""The former home of these two functions, until the report imports them from their own modules."""

from misstep.analysis.chance import against_chance as against_chance
from misstep.reporting.sentences.findings import findings as findings
