// The parameters of a radix selection. There is a slot for each group.

// The digit that is sought: its lowest bit, and its width.
fn shift() -> u32 { return params[3].x; }
fn digit_bits() -> u32 { return params[3].y; }
// Where the counts of one of all the groups' targets start, in a replica.
fn first_bin(sought: u32) -> u32 { return sought << params[3].z; }
// The bits of a code that are settled.
fn settled() -> vec4<u32> { return params[4]; }
