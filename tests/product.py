"""Builds a product's traffic: three features, tagged, and a release that puts a clock in the prompt of one."""

from traffic import START, Agent, Traffic, stamp, text

FEATURES = ("support", "search", "summarize")
RELEASE = START + 4 * 3600


def product_day(sessions=48, faulty=("support",), seed=1):
    """Its sessions open ten minutes apart."""
    traffic = Traffic(seed)
    rules = {feature: traffic.words(6000) for feature in FEATURES}
    for number in range(sessions):
        traffic.now, feature = START + 600 * number, FEATURES[number % 3]
        tags = {"feature": feature, "release": "v2" if traffic.now >= RELEASE else "v1", "region": "eu"}
        agent = Agent(traffic, f"Question {number} about {feature}", tools=[])
        agent.options["metadata"] = {"user_id": f"user_{number % 7}"}
        for _ in range(3):
            clock = f"Now: {stamp(traffic.now)}\n" if feature in faulty and tags["release"] == "v2" else ""
            agent.system = [text(clock + rules[feature])]
            agent.step(size=1200).update(tags)
    return traffic
