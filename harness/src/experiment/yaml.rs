//! YAML as a tree that remembers its lines, with aliases and merge keys resolved.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use super::error::{Mistake, Result, quote};

/// Of a document with its aliases expanded.
const MAX_NODES: usize = 50_000;
const MAX_DEPTH: usize = 16;

/// A value. Clones share their contents.
#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Empty,
    /// Any scalar: what it means depends on the setting.
    Text(Rc<str>),
    List(Rc<[Node]>),
    Mapping(Rc<[Field]>),
}

#[derive(Clone, Debug)]
pub struct Field {
    /// In lower case, with `_` for `-`.
    pub key: Rc<str>,
    pub line: usize,
    pub value: Node,
}

impl Node {
    /// The text of a scalar that is the value of `key`.
    pub fn text(&self, key: &str) -> Result<&str> {
        let problem = match &self.content {
            Content::Text(text) if !text.trim().is_empty() => return Ok(text.trim()),
            Content::Text(_) | Content::Empty => "has no value",
            Content::List(_) => "takes a single value here, not a list",
            Content::Mapping(_) => "takes a plain value, not a mapping",
        };
        Err(Mistake::at(self.line, format!("`{key}` {problem}")))
    }
}

impl Field {
    /// Whether its key begins with `x-`, which means nothing to gclab.
    pub fn holds_an_anchor(&self) -> bool {
        self.key.starts_with("x_")
    }

    /// The items of a list, or the one value that stands in for a list.
    pub fn items(&self) -> Result<&[Node]> {
        match &self.value.content {
            Content::Empty => Err(Mistake::at(self.line, format!("`{}` has no value", self.key))),
            Content::List(items) if items.is_empty() => {
                Err(Mistake::at(self.line, format!("`{}` is an empty list, so nothing would run", self.key)))
            }
            Content::List(items) => Ok(items),
            _ => Ok(std::slice::from_ref(&self.value)),
        }
    }
}

/// The one document of a file.
pub fn parse(text: &str) -> Result<Node> {
    document(text).map_err(|mut mistake| {
        // Text that is pasted from a web page has these, and they look like spaces.
        if let Some(index) = text.lines().position(|line| line.contains('\u{a0}')) {
            mistake.message +=
                &format!("; line {} has a no-break space, which YAML does not take for a space", index + 1);
        }
        mistake
    })
}

fn document(text: &str) -> Result<Node> {
    let mut reader = Reader { parser: Parser::new_from_str(text), anchors: BTreeMap::new(), nodes: 0 };
    let mut document = Node { line: 1, content: Content::Empty };
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(document),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, line) => match (&document.content, reader.node(event, line, 0)?) {
                (_, Node { content: Content::Empty, .. }) => {}
                (Content::Empty, node) => document = node,
                _ => {
                    return Err(Mistake::at(
                        line,
                        "a second YAML document; give each experiment its own file",
                    ));
                }
            },
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// Each with the number of nodes that it expands to.
    anchors: BTreeMap<usize, (Node, usize)>,
    nodes: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => {
                Err(Mistake::at(error.marker().line(), format!("invalid YAML: {}", error.info())))
            }
            None => Ok((Event::StreamEnd, 1)),
        }
    }

    fn node(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<Node> {
        if depth > MAX_DEPTH {
            return Err(Mistake::at(line, format!("nested deeper than the limit of {MAX_DEPTH} levels")));
        }
        let nodes_before = self.nodes;
        let (content, anchor) = match event {
            Event::Alias(anchor) => return self.alias(anchor, line),
            Event::Scalar(text, style, anchor, _) => (scalar(&text, style), anchor),
            Event::SequenceStart(anchor, _) => (Content::List(self.children(depth)?.into()), anchor),
            Event::MappingStart(anchor, _) => (mapping(&self.children(depth)?)?, anchor),
            _ => return Err(Mistake::at(line, "invalid YAML: a value is missing")),
        };
        self.count(1, line)?;
        let node = Node { line, content };
        self.anchors.insert(anchor, (node.clone(), self.nodes - nodes_before));
        Ok(node)
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok(children),
                (event, line) => children.push(self.node(event, line, depth + 1)?),
            }
        }
    }

    fn alias(&mut self, anchor: usize, line: usize) -> Result<Node> {
        let known = self.anchors.get(&anchor).cloned();
        let (node, size) =
            known.ok_or_else(|| Mistake::at(line, "an alias refers to the value that holds it"))?;
        self.count(size, line)?;
        Ok(Node { line, ..node })
    }

    fn count(&mut self, nodes: usize, line: usize) -> Result<()> {
        self.nodes += nodes;
        if self.nodes > MAX_NODES {
            return Err(Mistake::at(
                line,
                format!("over the limit of {MAX_NODES} values, with aliases expanded"),
            ));
        }
        Ok(())
    }
}

fn scalar(text: &str, style: ScalarStyle) -> Content {
    match (style, text) {
        (ScalarStyle::Plain, "" | "~" | "null" | "Null" | "NULL") => Content::Empty,
        _ => Content::Text(text.into()),
    }
}

/// Of keys and values in turn. A mapping's own keys win over merged ones, and earlier merges over later.
fn mapping(children: &[Node]) -> Result<Content> {
    let (mut fields, mut merged, mut lines) = (Vec::new(), Vec::new(), BTreeMap::new());
    for [key, value] in children.as_chunks().0 {
        let field = Field { key: key_name(key)?, line: key.line, value: value.clone() };
        if let Some(first) = lines.insert(field.key.clone(), field.line) {
            let message = format!("duplicate key {}, first given on line {first}", quote(&field.key));
            return Err(Mistake::at(field.line, message));
        }
        if &*field.key == "<<" { merged = merged_fields(&field)? } else { fields.push(field) }
    }
    let mut keys: BTreeSet<_> = lines.into_keys().collect();
    fields.extend(merged.into_iter().filter(|field| keys.insert(field.key.clone())));
    Ok(Content::Mapping(fields.into()))
}

fn key_name(key: &Node) -> Result<Rc<str>> {
    const MAX_BYTES: usize = 200;
    match &key.content {
        Content::Text(text) if text.len() <= MAX_BYTES => {
            Ok(text.trim().to_lowercase().replace('-', "_").into())
        }
        _ => Err(Mistake::at(key.line, "a key must be a short word")),
    }
}

fn merged_fields(merge: &Field) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for source in merge.items()? {
        let Content::Mapping(more) = &source.content else {
            return Err(Mistake::at(source.line, "`<<` merges a mapping or a list of mappings"));
        };
        fields.extend_from_slice(more);
    }
    Ok(fields)
}
