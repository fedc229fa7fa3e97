"""What a request's settings mean to the model that served it."""

from msgspec.structs import replace

from cachetui.providers.call import SUSPECT, TOOLS, Setting
from cachetui.providers.rendering import setting_digest
from cachetui.providers.rules import Rules


def settings_in_force(settings: tuple[Setting, ...], rules: Rules) -> tuple[Setting, ...]:
    """Leaves out those at the model's default, and makes sure of the suspects that its cache is keyed on."""
    return tuple(
        replace(setting, layer=TOOLS) if setting.path in rules.keyed_on else setting
        for setting in settings
        if not _is_default(setting, rules)
    )


def _is_default(setting: Setting, rules: Rules) -> bool:
    if setting.path.endswith("effort"):
        return setting.digest == setting_digest(rules.default_effort)
    if setting.path.endswith("thinking") and setting.layer != SUSPECT:  # Anthropic's, and no gateway's own
        return setting.digest == setting_digest({"type": rules.default_thinking})
    return False
