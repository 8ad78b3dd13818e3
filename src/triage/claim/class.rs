//! Decides whether the evidence fits the claimed CWE class. A class that the tables here do not name is not judged.

/// The classes of an access out of bounds, and of its usual causes.
const BOUNDS: &[u32] = &[119, 120, 124, 125, 126, 127, 129, 130, 131, 170, 190, 191, 193, 680, 786, 787, 788, 805, 823];
const LIFETIME: &[u32] = &[119, 125, 416, 562, 672, 787, 825];
const ARITHMETIC: &[u32] = &[190, 191, 680, 681, 682, 758, 1335];
const ONLY_WRITES: [u32; 2] = [124, 787];
const ONLY_READS: [u32; 3] = [125, 126, 127];
/// Nearly any flaw belongs to one of these classes, so they are not judged.
const TOO_BROAD: [u32; 4] = [20, 200, 400, 703];
/// No oracle that judges a class can show one of these.
const UNRELATED: [u32; 6] = [79, 327, 352, 601, 798, 1333];

pub const CANARY: &str = "canary";
pub const AUTHORIZATION: &str = "authorization";

/// The classes that each kind of evidence fits. The first row whose name is part of the kind's name applies.
const CLASSES_BY_KIND: &[(&str, &[&[u32]])] = &[
    ("heap-buffer-overflow", &[&[122], BOUNDS]),
    ("stack-buffer-", &[&[121], BOUNDS]),
    ("global-buffer-overflow", &[BOUNDS]),
    ("container-overflow", &[&[122], BOUNDS]),
    ("out-of-bounds-index", &[&[121, 122], BOUNDS]),
    ("negative-size-param", &[&[121, 122, 195], BOUNDS]),
    ("insufficient-object-size", &[&[121, 122], BOUNDS]),
    ("unknown-crash", &[&[121, 122], BOUNDS, LIFETIME]),
    ("param-overlap", &[&[475, 758], BOUNDS]),
    ("pointer-overflow", &[&[476], ARITHMETIC, BOUNDS]),
    ("use-after-", &[LIFETIME]),
    ("double-free", &[&[415, 416, 672, 825]]),
    ("bad-free", &[&[590, 761, 763]]),
    ("alloc-dealloc-mismatch", &[&[762, 763]]),
    ("SEGV", &[&[476, 690, 822, 824], BOUNDS]),
    ("null-pointer-use", &[&[476, 690]]),
    ("stack-overflow", &[&[674, 770, 789]]),
    ("integer-overflow", &[ARITHMETIC]),
    ("invalid-shift", &[ARITHMETIC]),
    ("divide-by-zero", &[&[369, 682]]),
    ("FPE", &[&[369], ARITHMETIC]),
    ("memory-leak", &[&[401, 770, 772]]),
    ("data-race", &[&[362, 366, 667]]),
    ("uninitialized", &[&[457, 665, 908]]),
    ("allocation-size-too-big", &[&[190, 770, 789]]),
    (
        CANARY,
        &[&[22, 23, 35, 36, 59, 73, 74, 77, 78, 88, 89, 94, 95, 98, 284, 434, 502, 526, 552, 611, 668, 917, 918, 1336]],
    ),
    (AUTHORIZATION, &[&[201, 213, 269, 284, 285, 287, 306, 359, 425, 552, 566, 639, 668, 732, 862, 863, 915]]),
    ("", &[&[617, 704, 843], ARITHMETIC]),
];

/// The number in `CWE-122`, `cwe 122: heap overflow` or `122`.
pub fn cwe(class: &str) -> Option<u32> {
    let class = class.trim().to_ascii_lowercase();
    let number = class
        .split_once("cwe")
        .map_or(&*class, |(_, number)| number)
        .trim_start_matches(['-', '‑', '–', '_', ' ', ':']);
    number.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Whether evidence of this `kind` fits the claimed `class`, or `None` if that cannot be told.
pub fn fits(class: &str, kind: &str, is_write: Option<bool>) -> Option<bool> {
    let holds = |classes: &[&[u32]], number: u32| classes.iter().any(|classes| classes.contains(&number));
    let is_known =
        |number: &u32| UNRELATED.contains(number) || CLASSES_BY_KIND.iter().any(|(_, classes)| holds(classes, *number));
    let number = cwe(class).filter(|number| !TOO_BROAD.contains(number)).filter(is_known)?;
    let (_, classes) = CLASSES_BY_KIND.iter().find(|(part, _)| kind.contains(part))?;
    let is_the_other_access = is_write
        .is_some_and(|is_write| if is_write { ONLY_READS.contains(&number) } else { ONLY_WRITES.contains(&number) });
    Some(holds(classes, number) && !is_the_other_access)
}
