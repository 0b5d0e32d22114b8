import pytest

from bakeoff.cli.arguments import parser, value_name
from bakeoff.cli.commands import COMMANDS
from bakeoff.errors import InputError
from bakeoff.options import Options, flag_of, options_for, usage_of
from bakeoff.request import Request

FILES = "sheet header_row separator decimal encoding"
READING = f"{FILES} date_format missing"
CONSTRAINTS = "max_latency max_size max_fit_seconds explainable"
PARITY = f"""
    {READING} target task positive drop keep drop_class categorical text weight group group_duplicates time period gap
    folds repeats seed holdout param prepare allow_unconverged metric secondary trials inner_folds search no_race
    margin alpha test out jobs scheduler timeout timing_runs importance
"""
RUN = f"{PARITY} {CONSTRAINTS} models holdout_file incumbent incumbent_column finalists within"
RELEASED = {
    "run DATA": RUN,
    "plan DATA": RUN,
    "parity DATA": PARITY,
    "confirm RUN": "jobs scheduler timeout",
    "predict RUN DATA": READING,
    "scores FILE": f"{FILES} {CONSTRAINTS} metric models drop folds repeats incumbent margin alpha test within",
}


@pytest.mark.parametrize("start", RELEASED)
def test_every_released_flag_is_accepted(start):
    names = RELEASED[start].split()
    flags = [flag_of(name) if value_name(name) is None else f"{flag_of(name)}=1" for name in names]
    assert vars(parser().parse_args([*start.split(), *flags])).keys() >= set(names)


@pytest.mark.parametrize("line", ["parity DATA --finalists 3", "scores FILE --trials 3", "run DATA --all-rows"])
def test_a_flag_of_another_command_is_refused_as_such(line):
    with pytest.raises(InputError, match="does not apply to this command"):
        parser().parse_args(line.split())


def test_every_option_names_real_commands_and_its_value():
    for name, field in Options.model_fields.items():
        assert set(usage_of(name).commands) <= {command.name for command in COMMANDS}
        assert (value_name(name) is None) == (field.annotation is bool), name


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_help_shows_each_option_that_the_command_uses(command, capsys):
    with pytest.raises(SystemExit):
        parser().parse_args([command.name, "--help"])
    words = capsys.readouterr().out.split()
    assert command.name in words
    assert [name for name in options_for(command.name) if flag_of(name) not in words] == []


def test_a_saved_variant_goes_with_its_model_and_yields_to_a_new_one(tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text('data = "t.csv"\nmodels = "a=rf,b=rf"\nvariant = ["a.drop=x,y", "b.drop=z", "b.target=log"]')
    assert Request.of(plan, {}).options.variant == ("a.drop=x,y", "b.drop=z", "b.target=log")
    assert Request.of(plan, {"models": "a=rf"}).options.variant == ("a.drop=x,y",)
    assert Request.of(plan, {"variant": "b.drop=w"}).options.variant == ("a.drop=x,y", "b.target=log", "b.drop=w")
