# JNA finds its own classes, and the binding's functions, structures and callbacks, by name.
-keep class com.sun.jna.** { *; }
-keep class stillyou.* { *; }
-dontwarn java.awt.**
