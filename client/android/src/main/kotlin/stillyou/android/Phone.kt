package stillyou.android

import android.content.Context
import android.hardware.display.DisplayManager
import android.os.Build
import android.os.SystemClock
import android.util.DisplayMetrics
import android.view.Display
import stillyou.Phone
import stillyou.PhoneClock

internal object AndroidClock : PhoneClock {
    override fun elapsedUs(): Long = SystemClock.elapsedRealtimeNanos() / 1000

    /** The clock of `SystemClock.uptimeMillis`, and so of `MotionEvent`, without its rounding. */
    override fun awakeUs(): Long = System.nanoTime() / 1000
}

/** The replacement for `getRealMetrics` needs an activity, and gives no density. */
@Suppress("DEPRECATION")
internal fun describePhone(context: Context): Phone {
    val display = context.getSystemService(DisplayManager::class.java).getDisplay(Display.DEFAULT_DISPLAY)
    val metrics = DisplayMetrics().also(display::getRealMetrics)
    val (width, height) = listOf(metrics.widthPixels, metrics.heightPixels).sorted()
    return Phone(Build.MODEL, width.toUInt(), height.toUInt(), metrics.xdpi)
}
