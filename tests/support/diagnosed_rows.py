"""Made-up rows of diagnosed logs, for the statistics."""

_FIRST_CAUSES = ("never_found", "not_used", "not_met")


def need(name, status, **fields):
    reading = {"name": name, "kind": "file", "status": status, "has_evidence": status != "not_met"}
    return reading | {"tool": None, "nearest_miss": None} | fields


def logged(agent, task, needs=None, **fields):
    """A row whose counts follow from its needs: their readings, or just their statuses. None is no reference."""
    row = {"env": "logs", "agent": agent, "condition": agent, "setting": "", "repeat": 0, "steps": 5}
    row |= {"world_id": f"t{task}", "world_hash": f"h{task}", "graph_id": f"g{task}", "looping": False}
    row |= {"success": True, "ending": "finished", "diagnosis": None, "needs": None, "need_readings": None}
    if needs is not None:
        needs = [need(f"file{at}", one) if isinstance(one, str) else one for at, one in enumerate(needs)]
        statuses = [one["status"] for one in needs]
        diagnosis = next((cause for cause in _FIRST_CAUSES if cause in statuses), "all_met" if needs else None)
        row |= {"success": set(statuses) <= {"met"}, "diagnosis": diagnosis, "need_readings": needs}
        row |= {"needs": len(needs), "needs_with_evidence": len(needs) - statuses.count("not_met")}
        row |= {"needs_found": statuses.count("met") + statuses.count("not_used"), "needs_used": statuses.count("met")}
    row |= fields
    return {"failure_cause": row["diagnosis"] if row["success"] is False else None} | row


def planted_logs(rng, skills, tasks=100, trials=1):
    """Agents on the same tasks, where a need that is hard to find is also hard to use.

    `skills` gives each agent's (finding, using). A need of difficulty d, from 0 to 1, is found with the chance
    1 - d * (1 - finding), and once found it is used with the chance 1 - d * (1 - using).
    """
    rows = []
    for task in range(tasks):
        shared = rng.betavariate(0.5, 0.5)
        difficulties = [(2 * shared + rng.betavariate(0.5, 0.5)) / 3 for _ in range(rng.randint(1, 5))]
        for agent, (finding, using) in skills.items():
            for trial in range(trials):
                statuses = [
                    "never_found"
                    if rng.random() < d * (1 - finding)
                    else ("met", "not_used")[rng.random() < d * (1 - using)]
                    for d in difficulties
                ]
                rows.append(logged(agent, task, statuses, repeat=trial))
    return rows
