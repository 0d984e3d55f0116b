#pragma once

// Programs that use the port `math` of languages_test.cpp. Each prints the checks that fail, and then "done".
// The 80 bits of 1/3 are 0xaaaaaaaaaaaaaaab with the exponent 0x3ffd, when rounded to nearest at 64 bits.
namespace podlift::testing {

inline constexpr auto cpp_host = R"cpp(
#include "math/port.hpp"

#include <cstdio>
#include <vector>

#define CHECK(fact) \
        if (!(fact)) std::printf("line %d: %s\n", __LINE__, #fact)
    using podlift::Reason;
    using podlift::x87::Float80;

    podlift::Fault fault_of(const auto& work) {
        try {
            work();
        } catch (const podlift::Fault& fault) {
            return fault;
        }
        return podlift::Fault({});
    }

    int main() {
        podlift::Process p(math::program, math::image);
        const podlift::Address esp = p.cpu.esp;
        const Float80 three{0xc000000000000000, 0x4000};
        p.cpu.fpu.control = 0x37f;

        p.cpu.eax = p.cpu.ebx = p.cpu.ecx = p.cpu.edx = p.cpu.esi = 0x5a5a5a5a;
        CHECK(math::parts(p, 200, -3, 60000, -50, -30000) == 200 - 3 + 60000 - 50 - 30000);
        CHECK(math::both_bytes(p, 3, 5) == 254);
        const auto [quotient, rest] = math::divide(p, -10'000'000'007, 1000);
        CHECK(quotient == -10'000'000 && rest == -7);
        CHECK(math::word_product(p, 60000, 50000) == 3'000'000'000);
        CHECK(math::on_stack(p, -100'000, -30'000, 1LL << 40) == 3'000'000'000 + (1LL << 40));
        CHECK(math::floats(p, 1.5F, -0.25, three) == 2.625);
        CHECK(math::negate(p, 1.5F) == -1.5F);
        CHECK(math::twice(p, 0.1) == 0.2);
        CHECK(math::in_place(p, 41, 7) == 42);
        CHECK(math::differs(p, true, false) && !math::differs(p, true, true));
        for (int i = 0; i < 20; ++i) {
            const math::deep_results left = math::deep(p, 1, 0.1F, three);
            CHECK(left.kept == 0.1F && left.ratio == (Float80{0xaaaaaaaaaaaaaaab, 0x3ffd}));
        }
        CHECK(math::third(p) == 0x1.555556p-2F);
        p.cpu.fpu.control = 0xf7f;
        CHECK(math::third(p) == 0x1.555554p-2F);

        CHECK(math::class_(p, 1, 2, 3, 4, 5, 6) == 21);
        CHECK(math::type(p) == 1 && math::self(p) == 2 && math::process_new(p) == 3 && math::restrict(p) == 4);

        // The lifted routine keeps its name, even where the signature has no arguments.
        math::tick(p);
        CHECK(p.call(math::tick).returned());
        CHECK(p.call(math::on_stack, {2, 3, 4, 0}).returned() && p.cpu.eax == 10);
        p.cpu.esp -= 4;
        CHECK(p.run(math::tick).returned());
        CHECK(podlift::load<int>(p, math::match) == 3);

        for (int i = 0; i < 20; ++i) {
            const podlift::Fault fault = fault_of([&] { math::spoil(p, 0x10); });
            CHECK(fault.reason == Reason::memory && fault.detail == 0x10 && fault.instruction == 0x401004);
        }
        CHECK(fault_of([&] { math::divide(p, 1, 0); }).reason == Reason::divide);
        CHECK(fault_of([&] { math::no_result(p); }).reason == Reason::x87_depth);
        CHECK(p.cpu.esp == esp && p.cpu.fpu.occupied == 0 && p.cpu.fpu.top() == 0 && !p.cpu.flags.df);

        podlift::store(p, math::union_, -2.5F);
        CHECK(podlift::load<podlift::u32>(p, math::union_) == 0xc0200000);
        const podlift::Address page = p.allocate(4096);
        podlift::store(p, page + 4086, three);
        CHECK(podlift::load<podlift::u16>(p, page + 4094) == 0x4000);
        CHECK(fault_of([&] { podlift::store_all(p, page + 4094, std::vector<char>(3)); }).reason == Reason::memory);
        CHECK(podlift::load<Float80>(p, page + 4086) == three);
        CHECK(fault_of([&] { podlift::load<double>(p, 0xfffffffc); }).reason == Reason::memory);
        CHECK(!fault_of([&] { podlift::store<char>(p, 0x401000, 0); }).returned());
        std::puts("done");
    }
)cpp";

// transform_axis gives t + (r0 x + r1 y + r2 z) / 65536, rounded. These sums are exact.
inline constexpr auto c_host = R"c(
#include <stdio.h>
#include <string.h>

#include "kernels/port.h"
#include "math/port.h"

#define CHECK(fact) if (!(fact)) printf("line %d: %s\n", __LINE__, #fact)
#define OK(call) CHECK((call).reason == PODLIFT_RETURNED)

static void call_kernel(void) {
    kernels_process* k = kernels_process_new(NULL, NULL);
    const int32_t object[] = {0x20000, -0x8000, 0x10000, 1000, 2}, points[] = {7, 10, -3, -100, 64, 9};
    const uint32_t objects = kernels_process_allocate(k, 100, 4), vertices = objects + 20, out = objects + 60;
    int32_t found[2];
    kernels_process_set_control_word(k, 0x27f);
    OK(kernels_store_bytes(k, objects, object, sizeof object));
    OK(kernels_store_bytes(k, vertices, points, sizeof points));
    OK(kernels_transform_axis(k, objects, 1, vertices, out));
    OK(kernels_load_bytes(k, out, found, sizeof found));
    CHECK(found[0] == 1000 + 14 - 5 - 3 && found[1] == 1000 - 200 - 32 + 9);
    kernels_process_free(k);
}

static void store_data(podlift_guest* guest, void* data) { podlift_store_u32(guest, guest->eax, *(uint32_t*)data); }
static void clear_data(void* data) { *(uint32_t*)data = 0; }

int main(void) {
    call_kernel();
    podlift_error error;
    CHECK(math_process_new("absent.exe", &error) == NULL && error.kind == PODLIFT_FILE_MISSING);
    CHECK(strstr(error.message, "absent.exe") != NULL);
    CHECK(math_process_new("host.c", &error) == NULL && error.kind == PODLIFT_OTHER_BUILD);
    math_process* p = math_process_new("guest.exe", &error);
    math_process_set_control_word(p, 0x37f);
    CHECK(math_process_control_word(p) == 0x37f);

    int32_t quotient = 0, rest = 0;
    OK(math_divide(p, -10000000007, 1000, &quotient, &rest));
    CHECK(quotient == -10000000 && rest == -7);
    podlift_outcome outcome = math_divide(p, 1, 0, &quotient, NULL);
    CHECK(outcome.reason == PODLIFT_DIVIDE_FAULT && strcmp(outcome.what, "divide error") == 0 && quotient == -10000000);
    outcome = math_spoil(p, 0x10);
    CHECK(outcome.reason == PODLIFT_MEMORY_FAULT && outcome.detail == 0x10 && outcome.instruction == 0x401004);
    podlift_float80 ratio;
    OK(math_deep(p, 1, 0.1f, math_f80_from_f64(3), NULL, &ratio));
    CHECK(ratio.significand == 0xaaaaaaaaaaaaaaab && ratio.sign_exponent == 0x3ffd);
    CHECK(math_f64_from_f80(ratio) == 0x1.5555555555555p-2);
    uint32_t number = 0;
    OK(math_class(p, 1, 2, 3, 4, 5, 6, &number));
    CHECK(number == 21);
    OK(math_process_new_(p, &number));
    CHECK(number == 3);

    const uint32_t stack[] = {5, 30};
    podlift_registers registers = {.esi = 100, .eflags = PODLIFT_CF, .x87_depth = 1, .st = {math_f80_from_f64(1.5)}};
    OK(math_process_call(p, math_untyped_address, &registers, stack, 2));
    CHECK(registers.ebp == 100 + 1 + 5 - 30 && (registers.eflags & PODLIFT_CF) == 0 && registers.x87_depth == 2);
    CHECK(math_f64_from_f80(registers.st[0]) == 1 && math_f64_from_f80(registers.st[1]) == -1.5);
    CHECK(math_process_call(p, 0x401001, NULL, NULL, 0).reason == PODLIFT_UNKNOWN_TARGET_TRAP);
    registers.x87_depth = 9;
    CHECK(math_process_call(p, math_untyped_address, &registers, stack, 2).reason != PODLIFT_RETURNED);

    double real = 0;
    OK(math_store_u64(p, math_union, 0xc004000000000000));
    OK(math_load_f64(p, math_union, &real));
    CHECK(real == -2.5);
    CHECK(math_load_f64(p, 0, &real).reason == PODLIFT_MEMORY_FAULT);
    CHECK(math_store_f32(p, 0x10000000, 1).reason == PODLIFT_MEMORY_FAULT);
    CHECK(math_process_allocate(p, 0xffffffff, 1) == 0);

    uint32_t data = 77;
    CHECK(!math_process_replace(p, "tock", store_data, &data, NULL));
    CHECK(math_process_replace(p, "tick", store_data, &data, clear_data));
    OK(math_ticks(p, math_match, &number));
    CHECK(number == 77);
    CHECK(math_ticks(p, 0, &number).reason == PODLIFT_MEMORY_FAULT);
    math_process_free(p);
    CHECK(data == 0);
    puts("done");
    return 0;
}
)c";

inline constexpr auto rust_host = R"rust(
use math::{globals, routines, Float80, LoadErrorKind, Process, Reason, Registers};
use std::panic::{catch_unwind, set_hook, take_hook, AssertUnwindSafe};
use std::sync::Arc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    assert_eq!(Process::from_file("absent.exe").unwrap_err().kind, LoadErrorKind::FileMissing);
    assert_eq!(Process::from_file("host.c").unwrap_err().kind, LoadErrorKind::OtherBuild);
    let mut p = Process::new()?;
    p.set_control_word(0x37f);

    assert_eq!(math::parts(&p, 200, -3, 60000, -50, -30000)?, 200 - 3 + 60000 - 50 - 30000);
    assert_eq!(math::divide(&p, -10_000_000_007, 1000)?, (-10_000_000, -7));
    assert_eq!(math::floats(&p, 1.5, -0.25, 3.0.into())?, 2.625);
    let third = Float80 { significand: 0xaaaaaaaaaaaaaaab, sign_exponent: 0x3ffd };
    assert_eq!(math::deep(&p, 1.0, 0.1, 3.0.into())?, (0.1, third));
    assert!(math::differs(&p, false, true)?);
    assert_eq!(math::class(&p, 1, 2, 3, 4, 5, 6)?, 21);
    assert_eq!([math::type_(&p)?, math::self_(&p)?, math::process_new(&p)?, math::restrict(&p)?], [1, 2, 3, 4]);
    assert_eq!([math::in_c(&p)?, math::in_rust(&p)?], [2, 3]);
    assert_eq!(math::divide(&p, 1, 0).unwrap_err().reason, Reason::DIVIDE);
    assert_eq!(math::spoil(&p, 16).unwrap_err().to_string(), "the port stopped at 0x401004: memory access (0x10)");

    let mut registers = Registers { esi: 100, x87_depth: 1, st: [1.5.into(); 8], ..Registers::default() };
    p.call(routines::untyped, &mut registers, &[5, 30])?;
    assert_eq!((registers.ebp, registers.x87_depth, registers.st[1].to_f64()), (75, 2, -1.5));

    p.store(globals::union, -2.5f32)?;
    assert_eq!(p.load::<[u16; 2]>(globals::union)?, [0, 0xc020]);
    p.store_f80(globals::union, third)?;
    assert_eq!((p.load::<u16>(globals::union + 8)?, p.load_f80(globals::union)?), (0x3ffd, third));
    assert_eq!(p.load::<f64>(0).unwrap_err().reason, Reason::MEMORY);

    let owned = Arc::new(7);
    let captured = owned.clone();
    assert!(p.replace("tick", move |p, guest| {
        assert!(guest.eax != 1, "from the closure");
        p.store(guest.eax, math::word_product(p, *captured, 11)?)
    }));
    assert_eq!(math::ticks(&p, globals::match_)?, 77);
    assert_eq!(math::ticks(&p, 0x20).unwrap_err().to_string(), "memory access at 0x20");
    set_hook(Box::new(|_| ()));
    let panic = catch_unwind(AssertUnwindSafe(|| math::ticks(&p, 1)));
    drop(take_hook());
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"from the closure"));
    assert!(p.restore("tick") && Arc::strong_count(&owned) == 1);
    assert_eq!(math::ticks(&p, 0)?, 78);

    assert!(!p.replace("tock", |_, _| Ok(())));
    assert!(p.replace("deep", |_, guest| {
        let [a, _, c] = [(); 3].map(|()| guest.pop().unwrap());
        guest.push(c);
        guest.push(a.to_f64() + 1.0);
        Ok(())
    }));
    assert_eq!(std::thread::spawn(move || math::deep(&p, 1.0, 0.1, third)).join().unwrap()?, (2.0, third));
    println!("done");
    Ok(())
}
)rust";

} // namespace podlift::testing
