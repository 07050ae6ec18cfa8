//! Tables for LaTeX's `booktabs`, and a document of all tables and figures.

use super::Table;
use crate::figures::Drawn;
use crate::text::{code_point, grouped, one_line};

const ROWS_ON_A_PAGE: usize = 40;
const FIT: &str = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}";
/// The letters beyond ASCII that pdfLaTeX can set in its default encoding.
const LETTERS: &str = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿĀāĂăĆćČčĎďĒēĖėĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŪūŮůŰűŹźŻżŽž";
/// From U+03B1 on.
const GREEK: &str = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho varsigma \
                     sigma tau upsilon varphi chi psi omega";

/// A block that shrinks to the line's width if it must. It is no float, so it can go inside one.
pub fn table(table: &Table<'_>) -> String {
    let grid = table.grid();
    let alignment = |column: usize| if column < grid.names { "l" } else { "r" };
    let heading = |(column, title): (usize, &String)| {
        let words: Vec<_> = title.split_whitespace().map(|word| format!("{{{}}}", escape(word))).collect();
        format!(
            "\\begin{{tabular}}[b]{{@{{}}{}@{{}}}}{}\\end{{tabular}}",
            alignment(column),
            words.join("\\\\")
        )
    };
    // The braces keep a label's `[` or `*` from being read as part of the line break before it.
    let line = |row: &Vec<String>| {
        format!("{{}}{} \\\\\n", row.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" & "))
    };
    let alignments: String = (0..grid.header.len()).map(alignment).collect();
    let header = grid.header.iter().enumerate().map(heading).collect::<Vec<_>>().join(" &\n");
    let tabular = |rows: &[Vec<String>]| {
        let rows: String = rows.iter().map(line).collect();
        format!(
            "{FIT}{{%\n\\begin{{tabular}}{{@{{}}{alignments}@{{}}}}\n\\toprule\n{header} \\\\\n\\midrule\n{rows}\
             \\bottomrule\n\\end{{tabular}}}}\\par"
        )
    };
    let notes = [&table.caption].into_iter().chain(&grid.key).chain(&table.notes);
    format!(
        "% Needs the packages booktabs and graphicx.\n\\begingroup\\small\\raggedright\\setlength{{\\tabcolsep}}{{4pt}}\n\
         \\textbf{{{}}}\\par\\nopagebreak\\smallskip\n{}\\nopagebreak\\smallskip\n\\footnotesize\n{}\\endgroup\\medskip\n",
        escape(&table.heading),
        grid.rows.chunks(ROWS_ON_A_PAGE).map(tabular).collect::<Vec<_>>().join("\\medskip\n"),
        notes.map(|note| escape(note) + "\\par\n").collect::<String>(),
    )
}

/// `report.tex`, which compiles in the result folder.
pub fn document(name: &str, notes: &[String], tables: &[Table<'_>], figures: &[Drawn]) -> String {
    let notes: String = notes.iter().map(|note| escape(note) + "\\par\\medskip\n").collect();
    let tables: String = grouped(tables, |table| table.kind)
        .iter()
        .map(|(kind, _)| format!("\\input{{tables/{}.tex}}\n", kind.name()))
        .collect();
    let include = |Drawn { stem, width, .. }: &Drawn| {
        format!(
            "\\includegraphics[width={width}bp,height=.95\\textheight,keepaspectratio]{{figures/{stem}.pdf}}\n"
        )
    };
    let figures: String = figures.iter().map(include).collect();
    format!(
        "\\documentclass{{article}}\n\\usepackage[margin=15mm]{{geometry}}\n\\usepackage{{booktabs,graphicx}}\n\
         \\begin{{document}}\n\\raggedright\n\\section*{{{}}}\n{notes}{tables}\\clearpage\\lineskip=12pt\n{figures}\\end{{document}}\n",
        escape(name)
    )
}

/// Text that LaTeX prints as it is. A character that pdfLaTeX lacks becomes its code point.
fn escape(text: &str) -> String {
    let math = |command: &str| format!("\\ensuremath{{{command}}}");
    let text = one_line(text);
    let escaped = text.char_indices().map(|(place, character)| match character {
        // `\$` would bring in a font that many installations have only as bitmaps.
        '$' => "{\\char36}".to_owned(),
        '#' | '%' | '&' | '_' | '{' | '}' => format!("\\{character}"),
        '\\' | '^' | '"' | '`' => format!("\\texttt{{\\char{}}}", u32::from(character)),
        '<' | '>' | '|' => math(&character.to_string()),
        // Doubled, these would join into a dash or a quotation mark.
        '-' | '\'' | ',' if text[place + 1..].starts_with(character) => format!("{character}{{}}"),
        '~' => math("{\\sim}"),
        '\u{a0}' => "~".to_owned(),
        '±' => math("\\pm"),
        '×' => math("\\times"),
        '∞' => math("\\infty"),
        '≤' => math("\\le"),
        '≥' => math("\\ge"),
        '→' => math("\\rightarrow"),
        'µ' => math("\\mu"),
        '†' => math("\\dagger"),
        '‡' => math("\\ddagger"),
        '§' => math("\\mathsection"),
        '–' => "--{}".to_owned(),
        '—' => "---{}".to_owned(),
        'α'..='ω' => math(&format!(
            "\\{}",
            GREEK.split(' ').nth(character as usize - 'α' as usize).unwrap_or_default()
        )),
        _ if character.is_ascii() || LETTERS.contains(character) => character.to_string(),
        _ => code_point(character),
    });
    escaped.collect()
}
