//! HCL 1 does not tell a block from an attribute that holds a map, so both become one kind of tree.

use terrane_diagnostic::{Diagnostic, Sink, Span};
use terrane_syntax::{Block, Body, Expression, ExpressionKind};

pub(super) struct Node {
    pub name: String,
    pub span: Span,
    value: Value,
}

enum Value {
    Text(String),
    Switch(bool),
    List(Vec<Node>),
    Map(Vec<Node>),
    Other,
}

/// What a body holds, in source order.
pub(super) fn nodes(body: &Body, sink: &Sink) -> Vec<Node> {
    let (attributes, blocks) = match body.native() {
        Some(content) => (content.attributes.clone(), &content.blocks[..]),
        None => (body.attributes(sink), &[][..]),
    };
    let mut nodes: Vec<Node> =
        attributes.iter().map(|it| Node::new(&it.name.value, &it.name.span, &it.value)).collect();
    nodes.extend(blocks.iter().map(|block| Node::from_block(block, sink)));
    nodes.sort_by_key(|node| node.span.bytes().start);
    nodes
}

impl Node {
    fn new(name: &str, span: &Span, expression: &Expression) -> Node {
        let value = if let Some(text) = expression.as_literal_string() {
            Value::Text(text.to_owned())
        } else if let Ok(elements) = expression.as_list() {
            Value::List(elements.iter().map(|element| Node::new(name, element.span(), element)).collect())
        } else if let Ok(items) = expression.as_map() {
            let named = |key: &Expression, value| Node::new(key.as_literal_string().unwrap_or(""), key.span(), value);
            Value::Map(items.iter().map(|item| named(&item.key, &item.value)).collect())
        } else if let ExpressionKind::Literal(literal) = expression.kind() {
            literal.as_bool().map_or(Value::Other, Value::Switch)
        } else {
            Value::Other
        };
        Node { name: name.to_owned(), span: span.clone(), value }
    }

    /// Each label is one more level of map.
    fn from_block(block: &Block, sink: &Sink) -> Node {
        let mut inner = nodes(&block.body, sink);
        for label in block.labels.iter().rev() {
            inner = vec![Node { name: label.value.to_string(), span: label.span.clone(), value: Value::Map(inner) }];
        }
        Node { name: block.type_name.value.to_string(), span: block.type_name.span.clone(), value: Value::Map(inner) }
    }

    pub fn mistake(&self, detail: impl Into<String>) -> Diagnostic {
        Diagnostic::error("Invalid CLI configuration").at(&self.span).detail(detail)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        self.mistake(format!("{:?} must be {what}.", self.name))
    }

    pub fn text(&self) -> Result<&str, Diagnostic> {
        match &self.value {
            Value::Text(text) => Ok(text),
            _ => Err(self.expected("a string in quotes")),
        }
    }

    pub fn switch(&self) -> Result<bool, Diagnostic> {
        match &self.value {
            Value::Switch(on) => Ok(*on),
            Value::Text(text) => text.parse().map_err(|_| self.expected("true or false")),
            _ => Err(self.expected("true or false")),
        }
    }

    pub fn list(&self) -> Result<&[Node], Diagnostic> {
        match &self.value {
            Value::List(elements) => Ok(elements),
            _ => Err(self.expected("a list in brackets")),
        }
    }

    /// The blocks that this stands for: JSON writes several of one type as a list.
    pub fn repeats(&self) -> &[Node] {
        self.list().unwrap_or(std::slice::from_ref(self))
    }

    pub fn children(&self) -> Result<Vec<&Node>, Diagnostic> {
        let mut children = Vec::new();
        for block in self.repeats() {
            let Value::Map(items) = &block.value else { return Err(self.expected("a block in braces")) };
            children.extend(items);
        }
        Ok(children)
    }

    pub fn child(&self, name: &str) -> Result<Option<&Node>, Diagnostic> {
        Ok(self.children()?.into_iter().find(|child| child.name == name))
    }

    pub fn required(&self, name: &str) -> Result<&Node, Diagnostic> {
        self.child(name)?.ok_or_else(|| self.mistake(format!("{:?} needs an argument named {name:?}.", self.name)))
    }
}
