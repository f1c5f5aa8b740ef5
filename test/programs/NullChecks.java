// Compiled code in a JVM finds null pointers by taking SIGSEGV. With an argument, this then has a real fault.
public class NullChecks {
  static int length(String text) {
    try {
      return text.length();
    } catch (NullPointerException expected) {
      return -1;
    }
  }

  public static void main(String[] arguments) throws Exception {
    long total = 0;
    for (int round = 1; round <= 3_000_000; round++) total += length(round % 500_000 == 0 ? null : "x");
    System.out.println(total);
    if (arguments.length > 0) {
      var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
      field.setAccessible(true);
      ((sun.misc.Unsafe) field.get(null)).putAddress(0, 0);
    }
  }
}
