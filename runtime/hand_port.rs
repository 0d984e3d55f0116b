// The interface of hand ports, for Rust. hand_port.h describes it.
#[allow(dead_code)]
mod podlift {
    pub const MEMORY_FAULT: u32 = 10;
    pub const DIVIDE_FAULT: u32 = 11;

    #[repr(C)]
    #[derive(Clone, Copy)]
    pub struct Float80 {
        pub significand: u64,
        pub sign_exponent: u16,
    }

    #[repr(C)]
    pub struct Guest {
        pub eax: u32,
        pub ecx: u32,
        pub edx: u32,
        pub ebx: u32,
        pub esp: u32,
        pub ebp: u32,
        pub esi: u32,
        pub edi: u32,
        pub eflags: u32,
        pub x87_control: u16,
        pub x87_status: u16,
        pub x87_depth: u32,
        pub st: [Float80; 8],
        read: extern "C" fn(&Guest, u32, u32) -> *const u8,
        write: extern "C" fn(&Guest, u32, u32) -> *mut u8,
        call: extern "C" fn(&mut Guest, *const u8),
        fault: extern "C" fn(&Guest, u32) -> !,
        push: extern "C" fn(&mut Guest, f64),
        pop: extern "C" fn(&mut Guest) -> f64,
    }

    /// Types for which any bytes are a value.
    pub trait Plain: Copy {}
    macro_rules! plain {
        ($($type:ty)*) => { $(impl Plain for $type {})* };
    }
    plain!(u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);

    impl Guest {
        pub fn load<T: Plain>(&self, address: u32) -> T {
            let bytes = (self.read)(self, address, std::mem::size_of::<T>() as u32);
            unsafe { bytes.cast::<T>().read_unaligned() }
        }

        pub fn store<T: Plain>(&self, address: u32, value: T) {
            let bytes = (self.write)(self, address, std::mem::size_of::<T>() as u32);
            unsafe { bytes.cast::<T>().write_unaligned(value) }
        }

        pub fn call(&mut self, routine: &str) {
            // On the stack, since a fault in the callee drops nothing.
            let mut name = [0u8; 256];
            name[..255][..routine.len()].copy_from_slice(routine.as_bytes());
            (self.call)(self, name.as_ptr())
        }

        pub fn fault(&self, kind: u32) -> ! {
            (self.fault)(self, kind)
        }

        pub fn push(&mut self, value: f64) {
            (self.push)(self, value)
        }

        pub fn pop(&mut self) -> f64 {
            (self.pop)(self)
        }
    }
}
