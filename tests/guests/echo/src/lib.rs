//! The smallest plain component: no SDK and no manifest.

#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "wit-bindgen generates it")]

wit_bindgen::generate!({
    inline: "
        package belljar:echo;

        world echo {
            /// Returns the text that it is given.
            export echo: func(text: string) -> string;
        }
    ",
});

struct Echo;

impl Guest for Echo {
    fn echo(text: String) -> String {
        text
    }
}

export!(Echo);
