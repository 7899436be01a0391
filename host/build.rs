//! Lists the files under `templates/`, for `belljar new` to carry in the binary.
//!
//! The SDK and the WIT contract are symlinked there file by file and folder by folder, because
//! `cargo package` leaves out any folder that holds a `Cargo.toml`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=templates");
    let root = env::current_dir()?.join("templates");
    let mut files = Vec::new();
    collect(&root, &mut files)?;
    files.sort();

    let mut table = String::from("&[\n");
    for file in &files {
        let name = file.strip_prefix(&root).map_err(io::Error::other)?;
        table += &format!("({name:?}, include_str!({file:?})),\n");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(out.join("templates.rs"), table + "]")
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        let left_by_a_program = name.as_encoded_bytes().starts_with(b".") || name == "__pycache__";
        match entry.path() {
            _ if left_by_a_program => {}
            path if path.is_dir() => collect(&path, files)?,
            path => files.push(path),
        }
    }
    Ok(())
}
