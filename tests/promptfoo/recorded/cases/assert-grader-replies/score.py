def lowest(named_scores, context):
    return {"pass": True, "score": min(named_scores.values()) + 0.25, "reason": "The lowest"}
