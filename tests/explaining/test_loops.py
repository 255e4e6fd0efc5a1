"""Loops are found by where control can go."""

from rvvtune.tuning.explaining.loops import Instruction, regions_of

ADD, RETURN = 0x00000013, 0x00008067
CALL = 0x100000EF


def branch(offset):
    bits = offset & 0x1FFF
    fields = (
        bits >> 12 << 31,
        (bits >> 5 & 63) << 25,
        (bits >> 1 & 15) << 8,
        (bits >> 11 & 1) << 7,
    )
    return sum(fields) | 0x63


def jump(offset):
    bits = offset & 0x1FFFFF
    fields = (bits >> 20 << 31, (bits >> 1 & 1023) << 21, (bits >> 11 & 1) << 20, bits & 0xFF000)
    return sum(fields) | 0x6F


def regions(*lines):
    """Of a function whose instructions take a cycle each: the kind, trips and places of each."""
    code = [
        Instruction(4 * i, word, "", "f", runs, runs, 1) for i, (word, runs) in enumerate(lines)
    ]
    return [
        (x.is_loop, x.trips, [y.address // 4 for y in x.instructions]) for x in regions_of(code)
    ]


def test_an_outer_loop_does_not_count_the_inner_one():
    found = regions((ADD, 1), (ADD, 5), (CALL, 50), (branch(-4), 50), (branch(-12), 5), (RETURN, 1))
    assert found == [(True, 50, [2, 3]), (True, 5, [1, 4]), (False, 1, [0, 5])]


def test_a_block_that_was_moved_out_of_line_belongs_to_its_loop():
    found = regions(
        (ADD, 1),
        (branch(16), 40),
        (ADD, 40),
        (branch(-8), 40),
        (RETURN, 1),
        (ADD, 4),
        (jump(-16), 4),
    )
    assert found == [(True, 40, [1, 2, 3, 5, 6]), (False, 1, [0, 4])]


def test_a_jump_back_or_a_single_trip_is_no_loop():
    assert regions((jump(8), 9), (RETURN, 9), (jump(-4), 9)) == [(False, 9, [0, 1, 2])]
    assert regions((ADD, 1), (branch(-4), 1), (RETURN, 1)) == [(False, 1, [0, 1, 2])]
