"""Programs that are refused or noted, by dialect. Their hints are built from the program's own text."""

from itertools import product

_DICE = ["4d6", "d8", "(1d2)d4", "n d6", "max(n, 2)d6", "3d[0..5]", "4d{1, 2, 2, 5, 6}", "4d6rr1", "3d6min2", "5d6kh4"]
_TOUCHING = """
    r r2 r<3 r2r4 r2!kh2 ro<3 ro=2 ro ro<=k ro<k rr>(2+1) rr1ro3 ro1ro2kh2 ro-1 !r2 kh3! kh3ro2 kh2kl1 kh3min2
    !>4 !=5 !==5 !!=5 !>4kh2 !>2d6 !5!6 !5!!6 !kh2 !>=9 x x5 x>4kh2 xo e5 x10 x1,000 x2>=5 r1<3 min2min3 min
    cs>4 cs cf t4f1 cs>=5df=1 even odd mt sf<3 ms>10 sd pl1 mi2 p<3 d<3 d d9 d9! KH2 Khn khn fire -L =5 ra6
    >4 >4f1 k>3 [a]>3 ![a]>3 [a]kh1 [2]
"""
_SPACED = ["!>= 5", "min 2", "kh 2", " kl1", " r2", " ro<3 kh2", "kh3 r2", " drop lowest", " keep the highest 2"]
_OTHERS = """
    {2d6+2d8-1}kh1 · {3d6*2}kh1 · {4d6}kh3dl1 · {d6, d8}r1 · {d6, d8}! · {d6, d8}cs>4 · {d6, d8}d2 · {d6, d8} kh1
    {3d20+x}>21 · {2d4+1d4}>3 · {2d6*d4}>3 · {4d6, 3d8}>15 · {2d20+5}>21f<10 · 7f1 · 1d20>10 · 2d66 · d666
    (4d6)d1 · (4d6+2)d1 · (4d6kh3)d1 · (4d6)kh3 · 3d+1 · 2d sides · 2dn · 1e-3 · 1.5e3 · [[1d4]]d6 · 1d[[2d4]]
    1d6 * 50% + 1 · 2d6 + 50% · 50% of 2d6 · d100 <= 50% · a = 3; (d8 - 6) % a · round((d6 - 4) / 2) · d100 <= 0.6
    1d20+@{selected|n} · 1d20+?{1st|0} · /r 1d20+5 · /r 2d6r1 · max(d6, 1,500) · 1,000d6 · abs(0,5)
    P(a | b) · let a = d6 in P(a > 3 | a > 1) · P(d6 > 3 given d6 > 1) · P(2d6kh1 > r | 2d6kh1 > 1) · d6 => 3
    t[1] · t[0] · t[i] · t[cold iron] · r["hp"] · sorted(3d6)[2] · [1, 2, 3] · [d6 + 1] · [1..6] · [[1, 2], [3, 4]]
    a = 1; h = a; def g(x: die) = with(x, a=5); g(h)
    t[-1] · t[-2] · 3d6[-1] · max([d6, d8]) · s = 2; 3d(1d4)kh(s) · 1d4d6kh1
    for x in [1, 2]: x · n = 3; nd6 · s = 6; 2 * ds · bonus · t = (1, 2); t(1) · sum · sqrt(4) · fight(1)
    map(3d6, 1) · iterate(3, 0, 1) · fold(3d6, 0, x -> x) · fold(3d6, 2d6, 0, x -> x) · (1, 2).hp · 2d(1d4) · d[5..1]
    count(5d10>=7) · highest(d6, d8) · highest(3d6, d2) · maximum(d6!) · choose_max() · (-1)d6 · let x = d6 · if true
"""

TRIGGERS = {
    "diceql": [
        *(f"n = 3; 1 + {dice}{after} + 2" for dice, after in product(_DICE, _TOUCHING.split() + _SPACED)),
        *(text.strip() for line in _OTHERS.strip().splitlines() for text in line.split("·")),
    ],
    "d20": ["4d6mil2", "4d6dl1", "3d6!", "4dF", "1d6 * 1,000", "!r 1d20", "1d100 <= 0.6", "2d6 * 50%"],
    "anydice": [
        *["output 5d6dl2", "output 2d20kl", "output 1 == 1", "output 3d6!", "X", "X = 3", "output Y", "OUTPUT 1"],
        *['set "explode depth" to 0', "output [max of 1 and 2]", "function: f A B { } output [f d4 d6]", "for"],
    ],
}
