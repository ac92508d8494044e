//! Whether inline assembly may make the assembler read a file, which no list of includes would show.

use bstr::ByteSlice;

use super::lexer::Spliced;

/// Follows a text token by token.
#[derive(Default)]
pub struct Assembly {
    /// The instructions so far, within an `asm`.
    template: Option<Vec<u8>>,
    has_doubt: bool,
}

fn may_name_file(template: &[u8]) -> bool {
    let text = template.to_ascii_lowercase().replace("\\n", " ").replace("\\t", " ").replace("\\\"", " ");
    // An escape, or a macro of the assembler's own, could spell anything.
    [".inc", "\\", ".altmacro"].iter().any(|word| text.contains_str(word))
}

impl Assembly {
    pub fn follow(&mut self, token: &[u8]) {
        let Some(template) = &mut self.template else {
            self.template = matches!(token, b"asm" | b"__asm" | b"__asm__").then(Vec::new);
            return;
        };
        match token {
            b"(" | b"goto" | b"volatile" | b"__volatile" | b"__volatile__" => {}
            b"inline" | b"__inline" | b"__inline__" => {}
            [literal @ .., b'"'] => template.extend(literal.splitn_str(2, "\"").last().unwrap_or_default()),
            _ => {
                // Anything but their end is a macro, a directive or a constant that gives more of them.
                self.has_doubt |= !matches!(token, b":" | b")") || may_name_file(template);
                self.template = None;
            }
        }
    }

    pub fn may_read_files(&self) -> bool {
        self.has_doubt || self.template.is_some()
    }
}

/// For the preprocessor's output, in which the directives do not count.
pub fn assembly_may_read_files(output: &[u8]) -> bool {
    let (mut assembly, mut is_directive) = (Assembly::default(), false);
    for token in Spliced::new(output).tokens() {
        is_directive = token.starts_directive() || is_directive && !token.starts_line;
        if !is_directive {
            assembly.follow(token.text);
        }
    }
    assembly.may_read_files()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::includes::directives;

    #[test]
    fn only_instructions_that_are_spelt_out_are_known_to_read_nothing() {
        for (text, expected) in [
            ("__asm__ __volatile__(\"rdtsc\\n\\t\" \"nop\" : \"=a\"(low)); int f() asm(\"g\");", false),
            ("#define PAUSE asm volatile(\"pause\")\n", false),
            ("asm(\".in\" \"cbin a\");", true),
            ("asm(R\"(.INCLUDE a)\");", true),
            ("asm(\"nop\" MORE);", true),
            ("asm((text()));", true),
            ("asm(\"nop\"\n#if A\n\"nop\"\n#endif\n);", true),
            ("#define RUN(text) asm(#text)\n", true),
            ("#define OPEN asm(\"nop\"\n)", true),
            ("asm", true),
        ] {
            let mut assembly = Assembly::default();
            let follow = |token: &[u8]| {
                assembly.follow(token);
                anyhow::Ok(())
            };
            directives::all_with(text.as_bytes(), follow).unwrap();
            assert_eq!(assembly.may_read_files(), expected, "{text}");
        }
    }
}
