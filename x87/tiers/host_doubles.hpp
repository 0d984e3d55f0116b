#pragma once

// The fast model needs each operation on doubles done as it is written, and rounded once as IEEE 754 says.
// This file refuses the compiler's options that break that, or makes them harmless.

#if defined(__FAST_MATH__)
#error "podlift's x87 is exact only with IEEE arithmetic: build without -ffast-math and -Ofast"
#elif defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "podlift's x87 needs NaNs: build without -ffinite-math-only, which -ffast-math includes"
#elif defined(__ASSOCIATIVE_MATH__)
#error "podlift's x87 needs sums in order: build without -fassociative-math, -funsafe-math-optimizations or -ffast-math"
#elif defined(__RECIPROCAL_MATH__)
#error "podlift's x87 needs true division: build without -freciprocal-math, -funsafe-math-optimizations or -ffast-math"
#elif defined(__NO_SIGNED_ZEROS__)
#error "podlift's x87 needs -0: build without -fno-signed-zeros, -funsafe-math-optimizations or -ffast-math"
// 16 concerns only _Float16.
#elif defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16
#error "podlift's x87 needs doubles that are evaluated as doubles: build without -mfpmath=387 or -ffp-eval-method"
#elif defined(__GCC_IEC_559) && __GCC_IEC_559 == 0
#error "podlift's x87 needs IEEE arithmetic: build without -fsingle-precision-constant or -funsafe-math-optimizations"
#endif

namespace podlift::x87::tiers {

#ifdef __clang__

// clang has no macro for most of these options. It does reject this pragma under them, and its error shows the line.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
// clang-format off
#pragma float_control(except, on, push) // podlift: build without -ffast-math, -funsafe-math-optimizations, -fassociative-math, -freciprocal-math, -fno-signed-zeros or -fapprox-func
// clang-format on
#pragma float_control(pop)
#pragma clang diagnostic pop

// The pragma misses two options, and older versions ignore it on AArch64. So the optimiser is asked questions whose
// answers depend on the operands. If it claims to know one, the call stays in the code and is an error.
#if __has_attribute(error)
[[gnu::error(
    "podlift's x87 needs IEEE arithmetic: build without -fno-honor-nans, -fno-honor-infinities, "
    "-fno-signed-zeros, -freciprocal-math, -funsafe-math-optimizations or -ffast-math")]] void
refuse_unsafe_math();

[[gnu::used]] inline void probe_for_unsafe_math(double a, double b) {
    const auto bits = [](double value) { return __builtin_bit_cast(unsigned long long, value); };
    const bool is_nan = __builtin_isnan(a * b), is_infinite = __builtin_isinf(a * b);
    const bool keeps_sign = bits(a + 0.0) == bits(a), divides_alike = bits(a / 3) == bits(a * (1.0 / 3));
    if (__builtin_constant_p(is_nan) || __builtin_constant_p(is_infinite) || __builtin_constant_p(keeps_sign) ||
        __builtin_constant_p(divides_alike))
        refuse_unsafe_math();
}
#endif

#endif

// a * b, rounded. The compiler cannot see that the result is a product, so it cannot fuse it with a later sum, whatever
// -ffp-contract says. An exact product needs no such care.
[[gnu::always_inline]] inline double rounded_product(double a, double b) {
    double product = a * b;
#if defined(__x86_64__)
    asm("" : "+x"(product));
#elif defined(__aarch64__)
    asm("" : "+w"(product));
#else
    asm("" : "+m"(product));
#endif
    return product;
}

} // namespace podlift::x87::tiers
