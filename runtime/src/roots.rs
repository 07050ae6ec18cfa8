//! Where references survive a safepoint.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use crate::address::{Address, Area, Object};
use crate::memory::{Memory, Monitor};
use crate::stack::Stack;

/// A root's storage: an encoded object, or [`FREE`] and the address of the next free cell.
pub(crate) type RootCell = Cell<usize>;

const FREE: usize = 1 << (usize::BITS - 1);
const FIRST_CHUNK: usize = 16;

/// One thread's roots. Cells never move, so a root is a pointer to one; and they are reused through
/// a free list, so roots can be dropped in any order.
pub(crate) struct RootTable {
    free: Cell<usize>,
    /// `Rc`, since moving a `Box` would invalidate the pointers into it.
    chunks: RefCell<Vec<Rc<[RootCell]>>>,
    pub(crate) stack: RefCell<Stack>,
}

impl RootTable {
    pub(crate) fn new() -> Self {
        Self { free: Cell::new(FREE), chunks: RefCell::default(), stack: RefCell::default() }
    }

    #[inline(always)]
    pub(crate) fn acquire(&self, object: Option<Object>) -> &RootCell {
        if self.free.get() == FREE {
            self.grow();
        }
        // SAFETY: the free list holds the exposed addresses of cells, which live as long as `self`.
        let cell = unsafe { &*std::ptr::with_exposed_provenance::<RootCell>(self.free.get() ^ FREE) };
        self.free.set(cell.replace(Object::encode::<u64>(object) as usize));
        cell
    }

    #[inline(always)]
    pub(crate) fn release(&self, cell: &RootCell) {
        cell.set(self.free.replace(NonNull::from(cell).as_ptr().expose_provenance() | FREE));
    }

    #[cold]
    fn grow(&self) {
        let mut chunks = self.chunks.borrow_mut();
        let chunk: Rc<[RootCell]> = (0..FIRST_CHUNK << chunks.len()).map(|_| Cell::new(0)).collect();
        chunk.iter().rev().for_each(|cell| self.release(cell));
        chunks.push(chunk);
    }

    pub(crate) fn update(&self, visit: &mut dyn FnMut(Object) -> Object) {
        self.update_cells(visit);
        self.stack.borrow_mut().update(visit);
    }

    pub(crate) fn visit_conservatively(
        &self,
        heap: Area,
        find: &dyn Fn(Address) -> Option<Object>,
        visit: &mut dyn FnMut(Object),
    ) {
        self.update_cells(&mut |object| {
            visit(object);
            object
        });
        self.stack.borrow().visit_words(heap, &mut |address| find(address).into_iter().for_each(&mut *visit));
    }

    fn update_cells(&self, visit: &mut dyn FnMut(Object) -> Object) {
        for cell in self.chunks.borrow().iter().flat_map(|chunk| chunk.iter()) {
            if let Some(object) = Object::decode(cell.get() as u64).filter(|_| cell.get() & FREE == 0) {
                cell.set(visit(object).0.get());
            }
        }
    }
}

/// The storage of a global root. It changes only in pauses, which order all accesses to it.
pub(crate) struct GlobalCell {
    object: AtomicUsize,
    heap: Arc<()>,
}

impl GlobalCell {
    #[inline(always)]
    fn get(&self) -> Object {
        Object::decode(self.object.load(Relaxed) as u64).expect("a global root is never null")
    }
}

/// A heap's global roots.
pub(crate) struct Globals<M: Memory> {
    cells: M::Monitor<Vec<Weak<GlobalCell>>>,
    /// An address that no other heap can have while a root of this one exists.
    identity: Arc<()>,
}

impl<M: Memory> Globals<M> {
    pub(crate) fn new() -> Self {
        Self { cells: Monitor::new(Vec::new()), identity: Arc::default() }
    }

    pub(crate) fn add(&self, object: Object) -> Arc<GlobalCell> {
        let cell = Arc::new(GlobalCell { object: object.0.get().into(), heap: self.identity.clone() });
        self.cells.with(|cells| {
            if cells.len() == cells.capacity() {
                cells.retain(|cell| cell.strong_count() > 0);
                cells.reserve(cells.len());
            }
            cells.push(Arc::downgrade(&cell));
        });
        cell
    }

    #[inline(always)]
    pub(crate) fn get(&self, cell: &GlobalCell) -> Object {
        assert!(Arc::ptr_eq(&cell.heap, &self.identity), "a global root of another heap");
        cell.get()
    }

    /// The roots that exist now. They go on existing while the result is kept.
    pub(crate) fn pin(&self) -> Vec<Arc<GlobalCell>> {
        self.cells.with(|cells| cells.iter().filter_map(Weak::upgrade).collect())
    }

    pub(crate) fn update(&self, visit: &mut dyn FnMut(Object) -> Object) {
        for cell in self.pin() {
            cell.object.store(visit(cell.get()).0.get(), Relaxed);
        }
    }
}
