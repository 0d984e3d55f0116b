#pragma once

#include <cstdint>

#if !defined(__x86_64__) && !defined(__aarch64__)
#include <cfenv>
#endif

namespace podlift {

// The settings of the host thread that change floating-point results: rounding, flushing to zero, and traps.
// `standard` is how a program starts: rounding to nearest, with denormals, and with every exception masked.
#if defined(__x86_64__)

struct FloatModes {
    std::uint32_t mxcsr;
    std::uint16_t x87_control;

    static FloatModes standard() { return {0x1f80, 0x37f}; }

    static FloatModes current() {
        FloatModes modes{};
        asm volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(modes.mxcsr), "=m"(modes.x87_control) : : "memory");
        return modes;
    }

    // Writing these registers is much slower than reading them.
    void replace(const FloatModes& present) const {
        constexpr std::uint32_t exception_flags = 0x3f;
        if (((mxcsr ^ present.mxcsr) & ~exception_flags) != 0) asm volatile("ldmxcsr %0" : : "m"(mxcsr) : "memory");
        // An exception flag that is left set would trap once it is unmasked.
        if (x87_control != present.x87_control) asm volatile("fnclex\n\tfldcw %0" : : "m"(x87_control) : "memory");
    }
};

#elif defined(__aarch64__)

struct FloatModes {
    std::uint64_t fpcr;

    static FloatModes standard() { return {0}; }

    static FloatModes current() {
        FloatModes modes{};
        asm volatile("mrs %0, fpcr" : "=r"(modes.fpcr) : : "memory");
        return modes;
    }

    void replace(const FloatModes& present) const {
        if (fpcr != present.fpcr) asm volatile("msr fpcr, %0" : : "r"(fpcr) : "memory");
    }
};

#else

struct FloatModes {
    std::fenv_t environment;
    bool is_standard;

    static FloatModes standard() { return {{}, true}; }

    static FloatModes current() {
        FloatModes modes{};
        std::fegetenv(&modes.environment);
        return modes;
    }

    void replace(const FloatModes&) const { std::fesetenv(is_standard ? FE_DFL_ENV : &environment); }
};

#endif

inline void set_standard_float_modes() { FloatModes::standard().replace(FloatModes::current()); }

// Sets the standard modes. When it ends it puts back the earlier ones, whatever has been set in between.
class StandardFloatModes {
public:
    StandardFloatModes() { FloatModes::standard().replace(earlier_); }
    ~StandardFloatModes() { earlier_.replace(FloatModes::current()); }
    StandardFloatModes(const StandardFloatModes&) = delete;
    StandardFloatModes& operator=(const StandardFloatModes&) = delete;

private:
    FloatModes earlier_ = FloatModes::current();
};

} // namespace podlift
