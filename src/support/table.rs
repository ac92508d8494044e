//! Text in aligned columns.

use comfy_table::{ContentArrangement, Row, Table, presets};

pub fn render(header: impl Into<Row>, rows: impl IntoIterator<Item = impl Into<Row>>) -> String {
    within(None, header, rows)
}

/// Cells take several lines where that keeps the table to `width`.
pub fn within(
    width: Option<u16>,
    header: impl Into<Row>,
    rows: impl IntoIterator<Item = impl Into<Row>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    if let Some(width) = width {
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
    }
    table.trim_fmt() + "\n"
}
