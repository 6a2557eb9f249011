//! The dependencies between resources, in Graphviz's DOT language or as a Mermaid flowchart.

use std::collections::HashMap;

use terrane_model::{DependencyGraph, Mode, ResourceBlock};

pub fn graph(dependencies: &DependencyGraph) -> String {
    let blocks = in_drawing_order(dependencies.keys());
    let mut out = String::from("digraph G {\n  rankdir = \"RL\";\n  node [shape = rect, fontname = \"sans-serif\"];\n");
    for cluster in blocks.chunk_by(|a, b| a.module == b.module) {
        let module = &cluster[0].module;
        if !module.is_root() {
            put!(out, "  subgraph \"cluster_{module}\" {{\n    label = \"{module}\"\n    fontname = \"sans-serif\"\n");
        }
        let indent = if module.is_root() { "  " } else { "    " };
        for block in cluster {
            put!(out, "{indent}\"{block}\" [label=\"{}\"];\n", block.resource);
        }
        if !module.is_root() {
            out += "  }\n";
        }
    }
    for from in blocks {
        for to in &in_drawing_order(&*dependencies[from]) {
            put!(out, "  \"{from}\" -> \"{to}\";\n");
        }
    }
    out + "}\n"
}

/// Nodes are numbered, since an address may hold a word or a dash that means something to Mermaid.
pub fn mermaid(dependencies: &DependencyGraph) -> String {
    let blocks = in_drawing_order(dependencies.keys());
    let numbers: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let mut out = String::from("flowchart RL\n");
    for (position, cluster) in blocks.chunk_by(|a, b| a.module == b.module).enumerate() {
        let module = &cluster[0].module;
        if !module.is_root() {
            put!(out, "  subgraph m{position} [\"{module}\"]\n");
        }
        let indent = if module.is_root() { "  " } else { "    " };
        for block in cluster {
            put!(out, "{indent}n{}[\"{block}\"]\n", numbers[block]);
        }
        if !module.is_root() {
            out += "  end\n";
        }
    }
    for from in blocks {
        for to in in_drawing_order(&*dependencies[from]) {
            put!(out, "  n{} --> n{}\n", numbers[from], numbers[to]);
        }
    }
    out
}

fn in_drawing_order<'a>(blocks: impl IntoIterator<Item = &'a ResourceBlock>) -> Vec<&'a ResourceBlock> {
    let mut blocks = Vec::from_iter(blocks);
    blocks.sort_by_cached_key(|block| {
        (block.module.to_string(), block.resource.mode == Mode::Ephemeral, &block.resource)
    });
    blocks
}

#[cfg(test)]
mod tests {
    #[test]
    fn modules_are_clusters_that_follow_the_root() {
        let blocks = [("t.a", &[][..]), ("module.m.t.b", &["t.a"]), ("t.c", &["module.m.t.b"])];
        let parsed =
            blocks.map(|(from, to)| (from.parse().unwrap(), to.iter().map(|to| to.parse().unwrap()).collect()));
        let expected = r#"digraph G {
  rankdir = "RL";
  node [shape = rect, fontname = "sans-serif"];
  "t.a" [label="t.a"];
  "t.c" [label="t.c"];
  subgraph "cluster_module.m" {
    label = "module.m"
    fontname = "sans-serif"
    "module.m.t.b" [label="t.b"];
  }
  "t.c" -> "module.m.t.b";
  "module.m.t.b" -> "t.a";
}
"#;
        assert_eq!(super::graph(&parsed.into()), expected);
    }
}
