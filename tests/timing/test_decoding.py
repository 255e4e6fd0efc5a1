"""Our reading of instructions, against LLVM's disassembler."""

import re

import pytest
from support import ROOT, C, run

from rvvtune.tuning.records.cores import KEYS

FEATURES = "-mattr=+m,+a,+f,+d,+c,+v,+zba,+zbb,+zcb,+zvfh,+zvbb"
CLASSES = {
    "add": r"v(r?sub|add|m(in|ax)u?|[as](add|sub)u?)\.",
    "logic": r"v(andn?|x?or)\.",
    "move": r"vmerge|vmv\.v\.|v(adc|sbc)",
    "copy": r"vmv\dr",
    "shift": r"v(s?s[rl][la]|ro[lr]|[sz]ext|b?rev8?|c[lt]z)\.|vcpop\.v",
    "compare": r"vm(s(eq|ne|[lg][te])|f|adc|sbc)",
    "mask": r"vm\w+\.mm|vms[bio]f",
    "multiply": r"v(s?mul|n?macc|madd|nms)",
    "divide": r"v(div|rem)",
    "widen": r"vw(add|sub)",
    "widen_multiply": r"vwm",
    "narrow": r"vn(sr|clip)|vwsll",
    "float": r"vf(add|r?sub|mul|min|max|n?m(acc|add|sac|sub)\.vf)",
    "fma": r"vfn?m(acc|add|sac|sub)\.vv",
    "float_move": r"vf(sgnj|merge|mv\.v)",
    "float_widen": r"vfw((add|sub)\.v|mul|n?m)",
    "float_mixed": r"vfw(add|sub)\.w",
    "float_divide": r"vfr?div",
    "square_root": r"vfsqrt",
    "estimate": r"vf(rec7|rsqrt7|class)",
    "convert": r"vfcvt",
    "convert_width": r"vf[wn]cvt",
    "slide_up": r"vf?slide1?up|vrgather\.v[xi]|vid|viota",
    "slide_down": r"vf?slide1?down",
    "gather": r"vrgather(ei16)?\.vv",
    "compress": r"vcompress",
    "reduce": r"vw?red",
    "float_reduce": r"vfred(usum|m)",
    "ordered_reduce": r"vfredosum|vfwred",
    "to_scalar": r"vf?mv\.[xf]\.s|vcpop\.m|vfirst",
    "from_scalar": r"vf?mv\.s",
    "load": r"vl(e\d|m\.|\dr)",
    "store": r"vs(e\d|m\.|\dr)",
    "segment_load": r"vlseg[2-4]",
    "segment_store": r"vsseg[2-4]",
    "strided_load": r"vls(e\d|seg|eg[5-8])",
    "strided_store": r"vss(e\d|seg|eg[5-8])",
    "indexed_load": r"vl[uo]x",
    "indexed_store": r"vs[uo]x",
}


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    program = tmp_path_factory.mktemp("decoded") / "decoded"
    model = [ROOT / "tuning/timing/model" / x for x in ("core.c", "decode.c", "decode_vector.c")]
    run("cc", "-std=c11", f"-I{ROOT / 'bench'}", C / "decoded.c", *model, "-o", program)
    return lambda words: [
        line.split(" ") for line in run(program, input="\n".join(words)).stdout.splitlines()
    ]


def disassembled(words, *options):
    """Those that are instructions."""
    octets = (f"[{' '.join(f'{x:#x}' for x in bytes.fromhex(word)[::-1])}]" for word in words)
    argv = ("llvm-mc-22", "--disassemble", "-triple=riscv64", FEATURES, *options)
    done = run(*argv, input="\n".join(octets), check=False)
    invalid = {int(x) - 1 for x in re.findall(r"<stdin>:(\d+):\d+: warning", done.stderr)}
    valid = [word for index, word in enumerate(words) if index not in invalid]
    lines = [" ".join(x.split()) for x in done.stdout.splitlines() if not x.strip().startswith(".")]
    return dict(zip(valid, lines, strict=True))


def test_every_compressed_instruction_expands_to_its_meaning(ours):
    short = disassembled([f"{x:04x}" for x in range(1 << 16) if x & 3 != 3])
    # LLVM keeps the compressed name of a hint, which does nothing.
    short = {k: v for k, v in short.items() if not v.startswith(("c.", "unimp", "ebreak"))}
    words = [word for word, _ in ours(short)]
    long = disassembled(words)
    found = {
        x: re.sub(r"^add (\w+), zero,", r"mv \1,", long[y])
        for x, y in zip(short, words, strict=True)
    }
    assert len(found) > 45000
    assert found == short


def test_every_vector_instruction_is_in_its_class(ours):
    operands = [(0x57, vs2, vs1) for vs2 in (0, 16) for vs1 in range(32)]
    operands += [(opcode, vs2, 1) for opcode in (0x07, 0x27) for vs2 in (0, 8, 11, 16)]
    words = [
        f"{funct7 << 25 | vs2 << 20 | vs1 << 15 | funct3 << 12 | 8 << 7 | opcode:08x}"
        for opcode, vs2, vs1 in operands
        for funct7 in range(128)
        for funct3 in range(8)
    ]
    known = disassembled(words, "-M", "no-aliases")
    known = {k: v.split()[0] for k, v in known.items() if v[0] == "v" and "vset" not in v}
    found = {(name, kind) for name, (_, kind) in zip(known.values(), ours(known), strict=True)}
    assert len(found) > 600
    wrong = {(x, y) for x, y in found if not re.match(CLASSES.get(y.partition(".")[2], "$"), x)}
    assert not wrong
    priced = {*KEYS["vector"], *KEYS["vector_elements"]}
    assert {kind.partition(".")[2] for _, kind in found} == {x for x in priced if x[-1].isalpha()}
