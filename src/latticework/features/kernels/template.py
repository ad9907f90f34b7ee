"""Inner loops that apply a template. Every part of an attribute's name is one of some strings."""

from typing import Any, NamedTuple

from numpy import uint64

from latticework._jit import inline, kernel
from latticework.arrays import Ints
from latticework.features.kernels.hashing import extend, reduced

_TILE = 128  # tokens whose keys stay in the first cache while each macro is applied to them all


class Program(NamedTuple):
    """A template as numbers. String i begins line i."""

    bounds: Ints  # (lines + 1,): each line's first macro
    macros: Ints  # (macros, 5): its row, view, row of `codes`, the string after it, and its anchor


class Tokens(NamedTuple):
    """A code stands for the string `bases[view] + code`. One of padding is ~(its string)."""

    codes: Ints  # int32 (rows, places), with padding around each sequence
    places: Ints  # (anchors, rows). A token's own row has itself for its one anchor
    bases: Ints  # (views,)
    keys: Ints  # (strings,)
    powers: Ints  # (strings,)


@kernel
def pad_codes(codes: Ints, offsets: Ints, padding: Ints, out: Ints, places: Ints) -> None:
    """Copy each sequence's codes between the two halves of `padding`, and note their places."""
    reach = len(padding) // 2
    for sequence in range(len(offsets) - 1):
        start, stop = offsets[sequence], offsets[sequence + 1]
        shift = reach * (2 * sequence + 1)
        for i in range(reach):
            out[start + shift - reach + i], out[stop + shift + i] = padding[i], padding[reach + i]
        for token in range(start, stop):
            out[uint64(token + shift)], places[uint64(token)] = codes[uint64(token)], token + shift


@inline
def _string(codes: Ints, base: int, place: int) -> Any:
    code = codes[uint64(place)]
    return uint64(base + code if code >= 0 else ~code)


@inline
def _append(macro: Ints, tokens: Tokens, places: Ints, lead: int, keys: Ints) -> None:
    """Extend each token's key, or `lead` unless that is -1, by a macro and the text after it."""
    row, base, codes = macro[0], tokens.bases[macro[1]], tokens.codes[macro[2]]
    after_key, after_power = tokens.keys[macro[3]], tokens.powers[macro[3]]
    for i in range(uint64(len(keys))):
        string = _string(codes, base, places[i] + row)
        key = extend(keys[i] if lead < 0 else lead, tokens.powers[string], tokens.keys[string])
        keys[i] = reduced(key if after_power == 1 else extend(key, after_power, after_key))


@kernel
def line_keys(program: Program, tokens: Tokens, first: int, out: Ints) -> None:
    """Fill `out` (tokens, lines) with keys, from token `first` on."""
    for start in range(0, len(out), _TILE):
        for line in range(out.shape[1]):
            keys, lead = out[start : start + _TILE, line], tokens.keys[line]
            for macro in range(program.bounds[line], program.bounds[line + 1]):
                places = tokens.places[program.macros[macro, 4], first + start :]
                _append(program.macros[macro], tokens, places, lead, keys)
                lead = -1
            for i in range(len(keys) if lead >= 0 else 0):  # a line with no macro
                keys[i] = lead


@kernel
def name_parts(program: Program, tokens: Tokens, origins: Ints, parts: Ints, bounds: Ints) -> None:
    """List the strings of the name at each origin, token * lines + line, from `bounds[i]` on."""
    bounds[0] = n_parts = 0
    for i in range(len(origins)):
        token, line = divmod(origins[i], len(program.bounds) - 1)
        parts[n_parts] = line
        n_parts += 1
        for macro in program.macros[program.bounds[line] : program.bounds[line + 1]]:
            codes, base = tokens.codes[macro[2]], tokens.bases[macro[1]]
            parts[n_parts] = _string(codes, base, tokens.places[macro[4], token] + macro[0])
            parts[n_parts + 1] = macro[3]
            n_parts += 2
        bounds[i + 1] = n_parts
