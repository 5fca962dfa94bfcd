// The expected texts are those of Python 3.11 and Jinja2, with D for decimal.Decimal.
#include <gtest/gtest.h>

#include "base/error.h"
#include "jinja/modules.h"
#include "jinja/vm.h"

namespace flowstone::jinja {
namespace {

class DecimalClass final : public Globals {
 public:
  Value lookup(const Value& name) override {
    if (name.as_string() != "D") return Value::absent();
    return make_function("D", [](Vm&, const Args& args) { return make_decimal(args.positional[0].as_string()); });
  }
};

std::string evaluate(const std::string& expression) {
  DecimalClass globals;
  return Vm(globals).render(compile(make_source("template", "{{ " + expression + " }}")));
}

TEST(Decimal, KeepsItsDigits) {
  EXPECT_EQ(evaluate("D('1.50'), D('-0.00'), D('1e3'), D('0.0000001'), D(' +00_1.'), D('-inf'), D('nan')"),
            "(Decimal('1.50'), Decimal('-0.00'), Decimal('1E+3'), Decimal('1E-7'), Decimal('1'), Decimal('-Infinity'), "
            "Decimal('NaN'))");
  EXPECT_EQ(evaluate("D('0.000001') ~ ' ' ~ D('123456789012345678901234567890.12345678')"),
            "0.000001 123456789012345678901234567890.12345678");
  EXPECT_THROW(evaluate("D('1.2.3')"), Error);
  EXPECT_THROW(evaluate("D('')"), Error);
}

TEST(Decimal, ArithmeticHas28Digits) {
  EXPECT_EQ(
      evaluate("D('1.50') + 1, 1 - D('1.00'), D('1.50') * D('-2.0'), -D('0'), D('-2.5')|abs, [D('0.1'), D('0.2')]|sum"),
      "(Decimal('2.50'), Decimal('0.00'), Decimal('-3.000'), Decimal('0'), Decimal('2.5'), Decimal('0.3'))");
  EXPECT_EQ(evaluate("D('1') / 3, D('2') / 3, D('2.40') / 2, D('100') / D('0.5'), D('0') / 7"),
            "(Decimal('0.3333333333333333333333333333'), Decimal('0.6666666666666666666666666667'), Decimal('1.20'), "
            "Decimal('2.0E+2'), Decimal('0'))");
  EXPECT_EQ(evaluate("D('-7') // 2, D('-7') % 2, D('7.5') % D('-2'), 7 // D('0.3')"),
            "(Decimal('-3'), Decimal('-1'), Decimal('1.5'), Decimal('23'))");
  EXPECT_EQ(evaluate("D('1e30') + D('1e-30'), D('1e30') - D('1e-999'), D('9999999999999999999999999999.5') + 0"),
            "(Decimal('1.000000000000000000000000000E+30'), Decimal('1.000000000000000000000000000E+30'), "
            "Decimal('1.000000000000000000000000000E+28'))");
  EXPECT_EQ(evaluate("D('1.05') ** 360, D('2.0') ** 3, D('2') ** -2, 2 ** D('10'), D('2').sqrt(), D('0.250').sqrt()"),
            "(Decimal('42476396.40868002039560415895'), Decimal('8.000'), Decimal('0.25'), Decimal('1024'), "
            "Decimal('1.414213562373095048801688724'), Decimal('0.50'))");
  EXPECT_EQ(evaluate("D('inf') + 1, D('nan') * 2, D('-inf') / 2"),
            "(Decimal('Infinity'), Decimal('NaN'), Decimal('-Infinity'))");
  EXPECT_THROW(evaluate("D('1') / 0"), Error);
  EXPECT_THROW(evaluate("D('1e30') // 1"), Error);
  EXPECT_THROW(evaluate("D('1e999999') * 10"), Error);
  EXPECT_THROW(evaluate("D('inf') - D('inf')"), Error);
  EXPECT_THROW(evaluate("D('1') + 0.5"), Error);
}

TEST(Decimal, ComparesAndHashesWithOtherNumbers) {
  EXPECT_EQ(evaluate("D('1.0') == 1, D('0.5') == 0.5, D('0.1') == 0.1, D('0.1') < 0.1, 2 > D('1.5'), D('nan') == "
                     "D('nan'), D('1') == '1'"),
            "(True, True, False, True, True, False, False)");
  EXPECT_EQ(evaluate("[1, D('1.00'), 0.5, D('0.50'), 10 ** 30, D('1e30'), D('0.1'), 0.1]|unique|list"),
            "[1, 0.5, 1000000000000000000000000000000, Decimal('0.1'), 0.1]");
  EXPECT_EQ(evaluate("[D('10'), 2.5, D('-inf'), 3, D('-0')]|sort, 'y' if D('0.00') else 'n', D('1') is number"),
            "([Decimal('-Infinity'), Decimal('-0'), 2.5, 3, Decimal('10')], 'n', True)");
  EXPECT_THROW(evaluate("D('nan') < 1"), Error);
}

TEST(Decimal, Converts) {
  EXPECT_EQ(evaluate("D('-2.7')|int, D('1e25')|int, D('0.1')|float, '%d %.2f %s' % (D('2.7'), D('2.675'), D('2.50'))"),
            "(-2, 10000000000000000000000000, 0.1, '2 2.67 2.50')");
  EXPECT_EQ(evaluate("D('2.5')|round, D('2.675')|round(2), D('1250')|round(-2), D('2.01')|round(1, 'ceil'), "
                     "D('-2.01')|round(0, 'floor')"),
            "(Decimal('2'), Decimal('2.68'), Decimal('1.2E+3'), 2.1, -3.0)");
  EXPECT_EQ(
      evaluate("'{0} {0:.2f} {0:,.0f} {0:+012,.1f} {0:.3e} {0:.3g} {0:.1%} {0:*^12} {0:=+12}'.format(D('1234.565'))"),
      "1234.565 1234.56 1,235 +0,001,234.6 1.235e+3 1.23e+3 123456.5% **1234.565** +   1234.565");
  EXPECT_EQ(evaluate("'{0:f} {0:.2e} {1:f} {1:z.1f} {2:>10}'.format(D('1e3'), D('-1e-8'), D('inf'))"),
            "1000 1.00e+3 -0.00000001 0.0   Infinity");
  EXPECT_THROW(evaluate("'{:d}'.format(D('1'))"), Error);
}

TEST(Decimal, Methods) {
  EXPECT_EQ(evaluate("D('1200.00').normalize(), D('0.00').normalize(), D('-1.50').as_tuple(), "
                     "D('1.50').normalize().as_tuple().exponent"),
            "(Decimal('1.2E+3'), Decimal('0'), DecimalTuple(sign=1, digits=(1, 5, 0), exponent=-2), -1)");
  EXPECT_EQ(evaluate("D('2.665').quantize(D('0.01')), D('2.665').quantize(D('0.01'), 'ROUND_HALF_UP'), "
                     "D('2').quantize(D('0.001'))"),
            "(Decimal('2.66'), Decimal('2.67'), Decimal('2.000'))");
  EXPECT_EQ(evaluate("D('-2.5').to_integral_value(), D('-2.5').to_integral_value(rounding='ROUND_FLOOR'), "
                     "D('0.75').as_integer_ratio()"),
            "(Decimal('-2'), Decimal('-3'), (3, 4))");
  EXPECT_EQ(
      evaluate(
          "D('120').adjusted(), D('1.5').scaleb(2), D('1').max(D('1.0')), D('1').compare(2), D('1').from_float(0.375)"),
      "(2, Decimal('1.5E+2'), Decimal('1'), Decimal('-1'), Decimal('0.375'))");
  EXPECT_THROW(evaluate("D('1e28').quantize(1)"), Error);
  EXPECT_THROW(evaluate("D('1').quantize(1, 'nearest')"), Error);
}

TEST(Decimal, RefusesAFractionalPower) { EXPECT_THROW(evaluate("D('2') ** D('0.5')"), Error); }

}  // namespace
}  // namespace flowstone::jinja
