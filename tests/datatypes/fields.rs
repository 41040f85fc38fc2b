// Each function k_NAME spends its time on one known field.

const ELEMENTS: usize = 1 << 20;

#[derive(Clone, Default)]
#[repr(C)]
pub struct Order {
    id: u64,
    quantity: u64,
    price: u64,
    urgent: bool,
    pad: [u64; 4],
}

#[repr(C)]
pub struct Node {
    key: u64,
    next: Option<Box<Node>>,
}

fn next_index(i: usize) -> usize {
    i.wrapping_mul(1664525).wrapping_add(1013904223) & (ELEMENTS - 1)
}

macro_rules! define_sum {
    ($name:ident, $items:ty, $get:expr) => {
        #[no_mangle]
        #[inline(never)]
        pub fn $name(items: $items, count: usize) -> u64 {
            let (mut sum, mut i) = (0u64, 0);
            for _ in 0..count {
                i = next_index(i);
                sum = sum.wrapping_add($get(&items[i]));
            }
            sum
        }
    };
}

#[no_mangle]
#[inline(never)]
pub fn k_reference_get(order: &Order) -> u64 {
    order.id ^ 1
}

define_sum!(k_reference, &[Order], k_reference_get);
define_sum!(k_slice, &[Order], |order: &Order| order.price);
define_sum!(k_vec, &Vec<Order>, |order: &Order| order.quantity);
define_sum!(k_vec_byte, &Vec<Order>, |order: &Order| order.urgent as u64);

#[no_mangle]
#[inline(never)]
pub fn k_iterator(orders: &[Order]) -> u64 {
    orders.iter().fold(0, |sum, order| sum ^ order.price)
}

#[no_mangle]
#[inline(never)]
pub fn k_boxed_list(mut node: &Node) -> u64 {
    while let Some(next) = &node.next {
        node = next;
    }
    node.key
}

// A call through a pointer that is read afresh cannot be cloned, moved or dropped.
fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

fn main() {
    let orders = vec![Order { id: 1, ..Order::default() }; ELEMENTS];
    let mut list = Node { key: 0, next: None };
    for key in 0..ELEMENTS as u64 / 4 {
        list = Node { key, next: Some(Box::new(list)) };
    }
    for _ in 0..4 {
        opaque(k_reference as fn(&[Order], usize) -> u64)(&orders, ELEMENTS);
        opaque(k_slice as fn(&[Order], usize) -> u64)(&orders, ELEMENTS);
        opaque(k_vec as fn(&Vec<Order>, usize) -> u64)(&orders, ELEMENTS);
        opaque(k_vec_byte as fn(&Vec<Order>, usize) -> u64)(&orders, ELEMENTS);
        for _ in 0..4 {
            opaque(k_iterator as fn(&[Order]) -> u64)(&orders);
        }
        for _ in 0..16 {
            opaque(k_boxed_list as fn(&Node) -> u64)(&list);
        }
    }
    // Dropping a long list would overflow the stack.
    std::mem::forget(list);
}
