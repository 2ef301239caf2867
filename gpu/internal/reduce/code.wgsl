// An unsigned code that rises with a value, or if its bits are flipped falls.

// All ones or all zeros.
fn flip() -> u32 { return params[3].w; }
// The integer, once flipped, whose code is zero.
fn origin() -> Wide { return params[5]; }

fn code_of(value: Wide) -> Wide {
	{{- if .Select.Float}}
	var code = value ^ Wide(value.w);
	code[{{sub .Select.Size 1}}] ^= ~value.w & SIGN;
	return code ^ Wide(flip());
	{{- else}}
	return subtract(value ^ Wide(flip()), origin());
	{{- end}}
}
