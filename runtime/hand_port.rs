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
        calculate: extern "C" fn(*mut Guest, u32, Float80, Float80) -> Float80,
        widen: extern "C" fn(*mut Guest, u32, u64) -> Float80,
        narrow: extern "C" fn(*mut Guest, u32, Float80) -> u64,
        check: extern "C" fn(&Guest, &Checkpoint),
    }

    #[repr(C)]
    pub struct Checkpoint {
        pub file: *const u8,
        pub place: *const u8,
        pub line: u32,
        pub address: u32,
        pub pass: u32,
        pub value: Float80,
    }

    /// A value of the x87, whose operators round as the guest's control word says. Keep none beyond the hand port's call.
    #[derive(Clone, Copy)]
    pub struct Real {
        guest: *mut Guest,
        pub value: Float80,
    }

    /// The numbers that the x87 loads and stores.
    pub trait Number: Copy {
        const FORMAT: u32;
        fn to_word(self) -> u64;
        fn from_word(word: u64) -> Self;
    }
    macro_rules! number {
        ($($type:ty, $bits:ty, $format:literal;)*) => { $(impl Number for $type {
            const FORMAT: u32 = $format;
            fn to_word(self) -> u64 { <$bits>::from_le_bytes(self.to_le_bytes()) as u64 }
            fn from_word(word: u64) -> Self { Self::from_le_bytes((word as $bits).to_le_bytes()) }
        })* };
    }
    number!(i16, u16, 0; i32, u32, 1; i64, u64, 2; f32, u32, 3; f64, u64, 4;);

    impl Real {
        fn with(self, operation: u32, other: Real) -> Real {
            let calculate = unsafe { (*self.guest).calculate };
            Real { value: calculate(self.guest, operation, self.value, other.value), ..self }
        }

        fn with_sign(self, sign_exponent: u16) -> Real {
            Real { value: Float80 { sign_exponent, ..self.value }, ..self }
        }

        /// As fistp and fstp.
        pub fn to<T: Number>(self) -> T {
            let narrow = unsafe { (*self.guest).narrow };
            T::from_word(narrow(self.guest, T::FORMAT, self.value))
        }

        pub fn abs(self) -> Real { self.with_sign(self.value.sign_exponent & 0x7fff) }
        pub fn atan2(self, x: Real) -> Real { self.with(4, x) }
        pub fn sqrt(self) -> Real { self.with(6, self) }
        pub fn rndint(self) -> Real { self.with(7, self) }
        pub fn sin(self) -> Real { self.with(8, self) }
        pub fn cos(self) -> Real { self.with(9, self) }
    }

    macro_rules! operators {
        ($($trait:ident, $method:ident, $operation:literal;)*) => { $(impl std::ops::$trait for Real {
            type Output = Real;
            fn $method(self, other: Real) -> Real { self.with($operation, other) }
        })* };
    }
    operators!(Add, add, 0; Sub, sub, 1; Mul, mul, 2; Div, div, 3;);

    impl std::ops::Neg for Real {
        type Output = Real;
        fn neg(self) -> Real { self.with_sign(self.value.sign_exponent ^ 0x8000) }
    }

    impl PartialEq for Real {
        fn eq(&self, other: &Real) -> bool { self.partial_cmp(other) == Some(std::cmp::Ordering::Equal) }
    }

    impl PartialOrd for Real {
        fn partial_cmp(&self, other: &Real) -> Option<std::cmp::Ordering> {
            self.with(5, *other);
            match unsafe { (*self.guest).x87_status } & 0x4500 {
                0 => Some(std::cmp::Ordering::Greater),
                0x100 => Some(std::cmp::Ordering::Less),
                0x4000 => Some(std::cmp::Ordering::Equal),
                _ => None,
            }
        }
    }

    /// What a checkpoint can be about.
    pub trait Checked: Copy {
        fn bits(self) -> Float80;
    }
    macro_rules! checked {
        ($($type:ty)*) => { $(impl Checked for $type {
            fn bits(self) -> Float80 { Float80 { significand: self as u32 as u64, sign_exponent: 0 } }
        })* };
    }
    checked!(u8 u16 u32 i8 i16 i32);

    impl Checked for Real {
        fn bits(self) -> Float80 { self.value }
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

        /// As fild and fld.
        pub fn real<T: Number>(&mut self, value: T) -> Real {
            Real { value: (self.widen)(self, T::FORMAT, value.to_word()), guest: self }
        }

        pub fn push_real(&mut self, real: Real) {
            self.st.rotate_right(1);
            self.st[0] = real.value;
            self.x87_depth += 1;
        }

        pub fn pop_real(&mut self) -> Real {
            self.st.rotate_left(1);
            self.x87_depth = self.x87_depth.wrapping_sub(1);
            Real { value: self.st[7], guest: self }
        }

        /// This is for podlift_check.
        #[inline(always)]
        pub fn check(&self, checkpoint: &Checkpoint) {
            if option_env!("PODLIFT_CHECKPOINTS").is_some() {
                (self.check)(self, checkpoint)
            }
        }
    }
}

/// `podlift_check!(guest, 0x401234, eax, value)` gives the value, as hand_checkpoints.h describes. It may name the pass:
/// `podlift_check!(guest, 0x401234, pass 3, st0, value)`.
#[allow(unused_macros)]
macro_rules! podlift_check {
    ($guest:expr, $address:expr, pass $pass:expr, $place:ident, $value:expr) => {{
        let value = $value;
        $guest.check(&podlift::Checkpoint {
            file: concat!(file!(), "\0").as_ptr(),
            place: concat!(stringify!($place), "\0").as_ptr(),
            line: line!(),
            address: $address,
            pass: $pass,
            value: podlift::Checked::bits(value),
        });
        value
    }};
    ($guest:expr, $address:expr, $place:ident, $value:expr) => {
        podlift_check!($guest, $address, pass 0, $place, $value)
    };
}
