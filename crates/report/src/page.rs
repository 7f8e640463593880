//! An HTML page that needs no other file and runs no script.

use crate::text::{escape, prose};
use crate::{Figure, Table};

/// A page, built from top to bottom. All text is escaped.
#[derive(Debug, Clone)]
pub struct Page {
    title: String,
    body: Vec<String>,
}

impl Page {
    /// A page with only its title.
    pub fn new(title: &str) -> Self {
        Self { title: escape(title), body: Vec::new() }
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.add(format!("<h2>{}</h2>", escape(text)))
    }

    /// Starts a part of a section.
    pub fn subheading(&mut self, text: &str) -> &mut Self {
        self.add(format!("<h3>{}</h3>", escape(text)))
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        self.add(format!("<p>{}</p>", prose(text)))
    }

    /// Adds a paragraph in larger type, for what the page comes to.
    pub fn lead(&mut self, text: &str) -> &mut Self {
        self.add(format!("<p class=\"lead\">{}</p>", prose(text)))
    }

    /// Adds a paragraph that the reader must not miss.
    pub fn warning(&mut self, text: &str) -> &mut Self {
        self.add(format!("<p class=\"warning\">{}</p>", prose(text)))
    }

    /// Adds a table above its caption, which may be empty.
    pub fn table(&mut self, table: &Table, caption: &str) -> &mut Self {
        self.captioned(&format!("<div>{}</div>", table.html()), caption)
    }

    /// Adds a figure above its caption, which may be empty.
    pub fn figure(&mut self, figure: &Figure, caption: &str) -> &mut Self {
        self.captioned(&figure.html(), caption)
    }

    /// Adds all that another page holds, without its title.
    pub fn append(&mut self, other: &Self) -> &mut Self {
        self.body.extend_from_slice(&other.body);
        self
    }

    /// The whole document.
    pub fn html(&self) -> String {
        let (title, body, style) = (&self.title, self.body.join("\n"), include_str!("page.css"));
        format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}
</body>
</html>
"#
        )
    }

    fn captioned(&mut self, content: &str, caption: &str) -> &mut Self {
        let caption = prose(caption);
        self.add(format!("<figure>\n{content}\n<figcaption>{caption}</figcaption>\n</figure>"))
    }

    fn add(&mut self, html: String) -> &mut Self {
        self.body.push(html);
        self
    }
}
