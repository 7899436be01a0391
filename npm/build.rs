//! Lists the JavaScript that `belljar add` needs, so that the binary carries it.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    for folder in ["builder", "js"] {
        println!("cargo::rerun-if-changed={folder}");
        let root = env::current_dir()?.join(folder);
        let walk = WalkDir::new(&root).follow_links(true).sort_by_file_name().into_iter();
        let mut rows = Vec::new();
        for entry in walk.filter_entry(|it| it.file_name() != "node_modules") {
            let path = entry?.into_path();
            if path.is_file() {
                rows.push(format!("({:?}, include_bytes!({path:?}))", path.strip_prefix(&root)?));
            }
        }
        let table = Path::new(&env::var("OUT_DIR")?).join(folder).with_extension("rs");
        fs::write(table, format!("&[{}]", rows.join(",\n")))?;
    }
    Ok(())
}
