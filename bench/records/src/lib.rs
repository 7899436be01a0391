//! A plain component that returns its arguments, so a call is mostly the host's conversion.

#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "wit-bindgen generates it")]

wit_bindgen::generate!({
    inline: "
        package belljar:records;

        world records {
            record item { sku: string, count: u32, tags: list<string> }
            record order { customer: string, items: list<item> }
            record order-list { text: string, orders: list<order> }
            record number-list { text: string, numbers: list<u32> }
            record byte-list { text: string, bytes: list<u8> }

            export orders: func(text: string, orders: list<order>) -> order-list;
            export numbers: func(text: string, numbers: list<u32>) -> number-list;
            export bytes: func(text: string, bytes: list<u8>) -> byte-list;
        }
    ",
});

struct Records;

impl Guest for Records {
    fn orders(text: String, orders: Vec<Order>) -> OrderList {
        OrderList { text, orders }
    }

    fn numbers(text: String, numbers: Vec<u32>) -> NumberList {
        NumberList { text, numbers }
    }

    fn bytes(text: String, bytes: Vec<u8>) -> ByteList {
        ByteList { text, bytes }
    }
}

export!(Records);
