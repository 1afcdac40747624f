import pytest

from lineside.errors import InputError
from lineside.relay_life.waveforms.channels import find_signals
from lineside.relay_life.waveforms.options import ROLES, FeatureOptions


def roles(names, units=None, **options):
    found = find_signals(tuple(names), tuple(units or [""] * len(names)), FeatureOptions(**options))
    return {signal.role: names[signal.channel] for signal in found}


@pytest.mark.parametrize(
    "names",
    [
        "coil_v,coil_i,contact_v,contact_i",
        "coil_V,coil_A,contact_V,contact_A",
        "U_coil,I_coil,U_contact,I_contact",
        "Vcoil,Icoil,Vcontact,Iload",
        "CoilVoltage,CoilCurrent,MainContactVoltage,MainContactCurrent",
        "Coil (V),Coil (mA),Contact [V],Load current / A",
        "coil_voltage_v,coil_current_a,contact_voltage_v,contact_current_a",
        "coil/voltage,coil/current,contact/voltage,contact/current",
        "coil test/v_coil,coil test/i_coil,coil test/v_contact,coil test/i_contact",
        "线圈电压,线圈电流,触点电压,触点电流",
        "U Spule,Spulenstrom,Kontaktspannung,I Kontakt",
        "coil,coil current,voltage,current",
    ],
)
def test_usual_names_are_found_in_any_order(names):
    names = names.split(",")
    assert roles([*names[::-1], "temperature"]) == dict(zip(ROLES, names, strict=True))


def test_units_tell_the_quantity_and_the_scale():
    found = find_signals(("coil", "coil", "contact"), ("mA", "V", "mV"), FeatureOptions())
    assert found == (
        ("coil_voltage", 1, 1),
        ("coil_current", 0, 1e-3),
        ("contact_voltage", 2, 1e-3),
    )


def test_options_win_and_can_leave_a_channel_out():
    names = ["coil_v", "coil_i", "CH3", "CH4"]
    found = roles(names, coil_current="none", contact_voltage="ch4", contact_current=3)
    assert found == {"coil_voltage": "coil_v", "contact_voltage": "CH4", "contact_current": "CH3"}


def test_an_only_channel_is_the_contacts():
    assert roles(["ch1"]) == {"contact_voltage": "ch1"}


@pytest.mark.parametrize(
    ("names", "options", "words"),
    [
        (["CH1", "CH2"], {}, "No channel is named"),
        (["coil_v"], {}, "No channel is named"),
        (["contact1_v", "contact2_v"], {}, "Several channels could be --contact-voltage"),
        (["CH1", "CH2"], {"contact_voltage": "CH9"}, "'CH9' is not one channel"),
        (["CH1", "CH2"], {"contact_voltage": 1, "coil_voltage": "CH1"}, "same channel"),
    ],
)
def test_nothing_is_guessed(names, options, words):
    with pytest.raises(InputError, match=f"{words}.*--contact-current from: 1 '{names[0]}'"):
        roles(names, ["V"] * len(names), **options)
