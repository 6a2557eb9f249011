//! The formatter gives Terraform's layout, and never changes a meaning.

use terrane_diagnostic::Source;

fn format(text: &str) -> String {
    terrane_syntax::format(&Source::new("main.tf", text)).unwrap_or_else(|mistakes| panic!("{text}\n{mistakes:?}"))
}

#[test]
fn the_layout_is_terraforms() {
    for (text, expected) in [
        ("a=1+2*  -3\n", "a = 1 + 2 * -3\n"),
        ("a=1\nlong=2\n\nb=3", "a    = 1\nlong = 2\n\nb = 3"),
        ("é=1 # x\r\nab=22 // y\r\n", "é  = 1  # x\r\nab = 22 // y\r\n"),
        ("long=1\na={\nb=[1,]\n}\n", "long = 1\na = {\n  b = [1, ]\n}\n"),
        ("a=f({\nb=1\n},{\nc=2\n})\n", "a = f({\n  b = 1\n  }, {\n  c = 2\n})\n"),
        ("a=[for i,v in[1]:! v [ 0 ] if v!=\"\"]\n", "a = [for i, v in [1] : !v[0] if v != \"\"]\n"),
        ("a=p :: q :: f( b ... )\n", "a = p::q::f(b...)\n"),
        ("a=\"${ b }-%{ if c ~}d%{ endif }${-1}\"\n", "a = \"${b}-%{if c~}d%{endif}${- 1}\"\n"),
        ("b{\n\ta=<<-E\n      ${ c }\n   E\n}\n", "b {\n  a = <<-E\n      ${c}\n   E\n}\n"),
        ("b /* c */ \"\\u0041%\" \"$${\" {}\n", "b \"A%\" \"$${\" {}\n"),
        ("resource a   b{}\n", "resource \"a\" \"b\" {}\n"),
        ("a = \"${b}\"\nc = [\"${d}\"]\n", "a = b\nc = [\"${d}\"]\n"),
        ("a = \"${\nb ?\nc : d\n}\"\n", "a = (b ?\nc : d)\n"),
        ("variable \"v\" { type = \"map\" }\n", "variable \"v\" { type = map(string) }\n"),
        ("variable \"v\" { type = set }\n", "variable \"v\" { type = set(any) }\n"),
        ("output \"v\" { type = \"map\" }\n", "output \"v\" { type = \"map\" }\n"),
    ] {
        assert_eq!(format(text), expected, "{text}");
    }
}

#[test]
fn steps_are_not_run_together_into_a_number() {
    assert_eq!(format("a = [b.0 .1, b.0 .e1, b.0 .c]\n"), "a = [b.0. 1, b.0. e1, b.0.c]\n");
}

#[test]
fn an_interpolation_is_kept_where_unwrapping_would_break_the_file() {
    assert_eq!(format("a=\"${(b)\n+(c)}\"\n"), "a = \"${(b)\n+ (c)}\"\n");
}

struct Generator(u64);

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        choices[(self.0 >> 33) as usize % choices.len()]
    }

    /// `@` stands for an expression, `_` for any spacing, and `^` for a place where a line may break.
    fn expand(&mut self, pattern: &str, depth: usize) -> String {
        const LEAVES: &[&str] = &["a", "1", "b_._c", "\"é\"", "null", "[]", "{}"];
        const FORMS: &[&str] = &[
            "@ +_@",
            "@ - @",
            "-_@",
            "!_@",
            "@_==_@",
            "@ ?_@ :_@",
            "(^@^)",
            "[^@^,^@^]",
            "{_k_=_@\n_long_:_@_}",
            "f_(^@^,_@ ...)",
            "a_[^@^]",
            "a[_*_]_._b",
            "[_for v in @ :^@ if @^]",
            "\"x ${_@_} y\"",
            "\"%{_if @_~} %{_endif}\"",
            "(<<-E\n  ${_@_}\n E\n_)",
        ];
        let piece = |character| match character {
            '@' => {
                let form = self.pick(if depth == 0 { LEAVES } else { FORMS });
                self.expand(form, depth.saturating_sub(1))
            }
            '_' => self.pick(&["", "", " ", "\t  ", " /* c */"]).to_owned(),
            '^' => self.pick(&["", " ", "\n", " # c\n   "]).to_owned(),
            other => other.to_string(),
        };
        pattern.chars().map(piece).collect()
    }
}

#[test]
fn formatting_is_idempotent_and_changes_only_spaces_between_tokens() {
    for seed in 0..400 {
        let text = Generator(seed).expand("_a_=_@_\n_block \"l\"_{_\n_b_=_@\n_longer_=_@ # c\n_}\n", seed as usize % 4);
        let formatted = format(&text);
        assert_eq!(format(&formatted), formatted, "seed {seed}");
        assert_eq!(formatted.replace([' ', '\t'], ""), text.replace([' ', '\t'], ""), "seed {seed}");
        assert_eq!(tree(&formatted), tree(&text), "seed {seed}");
    }
}

/// The kinds of node and the literal text of every attribute.
fn tree(text: &str) -> String {
    fn of_body(body: &terrane_syntax::Body) -> String {
        let content = body.native().unwrap();
        let attributes = content.attributes.iter().map(|attribute| format!("{:#?}", attribute.value));
        attributes.chain(content.blocks.iter().map(|block| of_body(&block.body))).collect()
    }
    of_body(&crate::parse("main.tf", text).0)
}
